fmha_library(device_hip
             SOURCES comgr.cpp discovery.cpp held_batch.cpp hip_device.cpp hiprtc.cpp runtime.cpp
             PUBLIC fmha_device_gpu PRIVATE fmt::fmt)
fmha_embed(fmha_device_hip hip_utility_files ${CMAKE_CURRENT_SOURCE_DIR}/vendor.cuh)
