fmha_library(worker
  SOURCES client.cpp compile_pool.cpp file_family.cpp mounted.cpp process.cpp protocol.cpp
          reference_data.cpp server.cpp
  PUBLIC fmha_backends fmha_input fmha_measure fmha_user Threads::Threads
  PRIVATE fmha_device_cpu fmt::fmt nlohmann_json::nlohmann_json)
