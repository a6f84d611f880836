fmha_library(kernels_cpu SOURCES family.cpp flash.cpp PUBLIC fmha_problem
             PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
# The kernel is timed, so it is built the same way in every build type.
target_compile_options(fmha_kernels_cpu PRIVATE -O2)

# Editing one of these files runs CMake again, and the new hash makes stored results stale.
file(GLOB hashed CONFIGURE_DEPENDS *.cpp *.hpp CMakeLists.txt)
list(APPEND hashed ${PROJECT_SOURCE_DIR}/src/device/cpu/simd_targets.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hashed})
set(hash "")
foreach(path IN LISTS hashed)
  file(SHA256 ${path} file_hash)
  string(SHA256 hash "${hash}${file_hash}")
endforeach()
string(SUBSTRING ${hash} 0 16 hash)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, Highway ${hwy_VERSION}")
set_property(SOURCE family.cpp PROPERTY COMPILE_DEFINITIONS FMHA_SOURCE_HASH="${hash}"
                                                            FMHA_COMPILER="${compiler}")
