include(db.cmake)

fmha_library(cli SOURCES commands.cpp options.cpp setup.cpp user_kernels.cpp values.cpp
             PUBLIC fmha_bench fmha_tune PRIVATE fmha_report CLI11::CLI11 fmt::fmt)
target_compile_definitions(fmha_cli PRIVATE FMHA_VERSION="${PROJECT_VERSION}")
fmha_program(fmha-tune SOURCES tune_main.cpp LIBRARIES fmha_cli fmha_kernels)
fmha_program(fmha-bench SOURCES bench_main.cpp LIBRARIES fmha_cli fmha_kernels)

# What Python kernels need, at the same places from the programs as in an installation.
add_library(fmha-worker MODULE python_main.cpp)
target_link_libraries(fmha-worker PRIVATE fmha_worker fmha_kernels)
target_link_options(fmha-worker PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(fmha-worker PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(fmha-tune fmha-worker)
add_dependencies(fmha-bench fmha-worker)
foreach(folder IN ITEMS python/fmha_worker kernels/peers)
  cmake_path(GET folder FILENAME name)
  file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.py)
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME file)
    configure_file(${module} ${PROJECT_BINARY_DIR}/share/fmha/${name}/${file} COPYONLY)
  endforeach()
endforeach()
