fmha_library(store
  SOURCES match.cpp merge.cpp neighborhood.cpp records.cpp schema.cpp sqlite.cpp store.cpp
          writer.cpp
  PUBLIC fmha_problem
  PRIVATE SQLite::SQLite3)

# In the order of their versions.
fmha_embed(fmha_store schema_files ${PROJECT_SOURCE_DIR}/results/schema_1.sql)
