fmha_test(user SOURCES library_test.cpp manifest_test.cpp
          LIBRARIES fmha_input_results fmha_user SQLite::SQLite3)
target_compile_definitions(user_test PRIVATE FMHA_C_COMPILER="${CMAKE_C_COMPILER}")
add_dependencies(user_test fmha-bench fmha-db fmha-tune)

fmha_test(user_gpu SOURCES gpu_test.cpp LIBRARIES fmha_backends fmha_input_results SQLite::SQLite3
          LABEL gpu)
add_dependencies(user_gpu_test fmha-tune)
