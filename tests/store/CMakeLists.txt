fmha_test(store
  SOURCES hazards_test.cpp lookup_test.cpp match_test.cpp program_test.cpp store_test.cpp
  LIBRARIES fmha_db fmha_db_reports fmha_store fmt::fmt SQLite::SQLite3 Threads::Threads)
target_compile_definitions(store_test PRIVATE FMHA_CXX="${CMAKE_CXX_COMPILER}")
add_dependencies(store_test fmha-db)

add_executable(db_benchmark EXCLUDE_FROM_ALL db_benchmark.cpp)
target_include_directories(db_benchmark PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(db_benchmark PRIVATE fmha_db fmha_store fmt::fmt SQLite::SQLite3)
