add_library(gallery MODULE cpu_library.cpp)
target_include_directories(gallery PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/api)
set_target_properties(gallery PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(libraries fmha_input_results fmt::fmt SQLite::SQLite3)
fmha_test(gallery SOURCES gallery_test.cpp cpu_test.cpp LIBRARIES ${libraries})
fmha_test(gallery_gpu SOURCES gallery_test.cpp gpu_test.cpp LIBRARIES ${libraries} fmha_backends
          LABEL gpu)
add_dependencies(gallery_test gallery fmha-tune fmha-bench fmha-db)
add_dependencies(gallery_gpu_test fmha-tune fmha-bench)
