fmha_test(reference SOURCES reference_test.cpp simulated_kernel.cpp tolerance_test.cpp
          LIBRARIES fmha_reference nlohmann_json::nlohmann_json)
set_source_files_properties(simulated_kernel.cpp PROPERTIES COMPILE_OPTIONS -O3)
