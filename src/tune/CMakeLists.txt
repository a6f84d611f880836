fmha_library(tune
  SOURCES bench.cpp compile_only.cpp compile_pool.cpp contender.cpp dump.cpp entry.cpp fixture.cpp
          fixture_supply.cpp fleet.cpp once.cpp plan.cpp process.cpp progress.cpp protocol.cpp
          remote.cpp rig.cpp sampling.cpp shard.cpp sweep.cpp tournament.cpp wording.cpp worker.cpp
          library_family.cpp
  PUBLIC fmha_backends fmha_input fmha_measure fmha_store fmha_user Threads::Threads
  PRIVATE fmha_choose fmha_device_cpu fmha_report fmt::fmt nlohmann_json::nlohmann_json)
