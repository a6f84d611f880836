fmha_test(keys SOURCES keys_test.cpp LIBRARIES fmha_input_results fmha_kernels fmha_store fmha_user
                                               SQLite::SQLite3)
target_include_directories(keys_test PRIVATE ${PROJECT_SOURCE_DIR}/src/api)
target_compile_definitions(keys_test PRIVATE FMHA_CMAKE="${CMAKE_COMMAND}")
