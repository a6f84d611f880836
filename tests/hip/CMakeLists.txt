add_subdirectory(../emulator/hip rocm)

# The rig is that of the CUDA kernels' tests, which knows no vendor.
fmha_test(hip SOURCES emulated_test.cpp host_test.cpp
                      $<FILTER:$<TARGET_OBJECTS:fmha_cuda_tests>,INCLUDE,/rig\\.cpp>
          LIBRARIES fmha_attention fmha_device_cpu fmha_emulator fmha_host_compiler fmha_input
                    fmha_input_results fmha_kernels fmha_measure SQLite::SQLite3)
target_compile_definitions(hip_test PRIVATE FMHA_EMULATED_ROCM="${CMAKE_CURRENT_BINARY_DIR}/rocm")
add_dependencies(hip_test fmha_cuda_tests fmha_emulated_hip fmha-bench fmha-tune)
