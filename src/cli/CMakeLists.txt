include(db.cmake)

fmha_library(cli SOURCES commands.cpp options.cpp setup.cpp user_kernels.cpp values.cpp
             PUBLIC fmha_bench fmha_tune PRIVATE fmha_report CLI11::CLI11 fmt::fmt)
target_compile_definitions(fmha_cli PRIVATE FMHA_VERSION="${PROJECT_VERSION}")
fmha_program(fmha-tune SOURCES tune_main.cpp LIBRARIES fmha_cli fmha_kernels)
fmha_program(fmha-bench SOURCES bench_main.cpp LIBRARIES fmha_cli fmha_kernels)
