find_package(Boost CONFIG REQUIRED COMPONENTS context)

# Shared, so that a test, a driver's double and the kernels it loads all see one running thread.
add_library(fmha_emulator SHARED lanes.cpp memory.cpp scheduler.cpp)
target_include_directories(fmha_emulator PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fmha_emulator PRIVATE Boost::context fmt::fmt)

# Compiled kernels are named by their sources and options, so every checkout can share them.
set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()
set(kernels ${cache}/fmha-tests/kernels/${CMAKE_SYSTEM_PROCESSOR}-${CMAKE_CXX_COMPILER_VERSION})

fmha_library(host_compiler SOURCES host_compiler.cpp PUBLIC fmha_device PRIVATE fmt::fmt)
target_compile_options(fmha_host_compiler PRIVATE -O0)
target_compile_definitions(
  fmha_host_compiler
  PRIVATE FMHA_HOST_COMPILER="${CMAKE_CXX_COMPILER}" FMHA_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
          FMHA_EMULATED_KERNELS_DIR="${kernels}")

add_library(fmha_emulated_cuda SHARED cuda/access.cpp cuda/driver.cpp cuda/matrix.cpp
                                      cuda/streams.cpp cuda/tma.cpp cuda/warp.cpp)
set_source_files_properties(cuda/streams.cpp cuda/nvrtc.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(fmha_emulated_cuda PRIVATE ${PROJECT_SOURCE_DIR}/kernels/cuda)
target_link_libraries(fmha_emulated_cuda PRIVATE fmha_emulator fmt::fmt ${CMAKE_DL_LIBS})
# In a folder that is on no program's search path, so that none finds it by accident.
set_target_properties(fmha_emulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                    LIBRARY_OUTPUT_DIRECTORY cuda)

# Found only through FMHA_NVRTC.
add_library(fmha_emulated_nvrtc MODULE cuda/nvrtc.cpp)
target_link_libraries(fmha_emulated_nvrtc PRIVATE fmha_host_compiler)

fmha_test(emulator SOURCES lanes_test.cpp LIBRARIES fmha_emulator)
