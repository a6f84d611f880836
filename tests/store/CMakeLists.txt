fmha_test(store
  SOURCES hazards_test.cpp match_test.cpp program_test.cpp store_test.cpp
  LIBRARIES fmha_store SQLite::SQLite3 Threads::Threads)
add_dependencies(store_test fmha-db)
