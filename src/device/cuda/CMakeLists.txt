fmha_library(device_cuda SOURCES driver.cpp function.cpp discovery.cpp nvml.cpp nvrtc.cpp tensor_map_cache.cpp
             PUBLIC fmha_device PRIVATE fmt::fmt)
