fmha_library(device SOURCES compile_cache.cpp family.cpp shared_library.cpp
             PUBLIC fmha_problem PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
add_subdirectory(cpu)
add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(hip)
fmha_library(backends SOURCES backends.cpp
             PUBLIC fmha_device_gpu PRIVATE fmha_device_cpu fmha_device_cuda fmha_device_hip)
