add_library(fmha_fused_trial OBJECT trial.cpp)
target_compile_options(fmha_fused_trial PRIVATE -O0)
target_link_libraries(fmha_fused_trial PUBLIC fmha_backends fmha_kernels_fused fmha_measure)

fmha_test(fused SOURCES host_isa.cpp kernels_test.cpp reference_test.cpp
          LIBRARIES fmha_fused_trial fmha_device_cpu fmha_emulator fmha_host_compiler hwy::hwy)
target_compile_definitions(fused_test
                           PRIVATE FMHA_EMULATED_DRIVER="$<TARGET_FILE:fmha_emulated_cuda>")
add_dependencies(fused_test fmha_emulated_cuda)
# The emulated kernels find their instructions in the program.
set_target_properties(fused_test PROPERTIES ENABLE_EXPORTS ON)

fmha_test(fused_gpu SOURCES gpu_test.cpp LIBRARIES fmha_fused_trial LABEL gpu)
