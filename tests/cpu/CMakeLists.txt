fmha_test(cpu SOURCES device_test.cpp flash_test.cpp
          LIBRARIES fmha_device_cpu fmha_kernels_cpu fmha_reference hwy::hwy)
