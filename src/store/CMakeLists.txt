fmha_library(store
  SOURCES match.cpp merge.cpp neighborhood.cpp records.cpp schema.cpp sqlite.cpp store.cpp
          writer.cpp
  PUBLIC fmha_problem
  PRIVATE SQLite::SQLite3)

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/results/schema_*.sql)
list(SORT schemas COMPARE NATURAL)
fmha_embed(fmha_store schema_files ${schemas})

# The installed lookup library.
add_library(fmha_db SHARED c_api.cpp lookup.cpp)
target_include_directories(fmha_db PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/api>)
target_link_libraries(fmha_db PRIVATE fmha_store)
target_link_options(fmha_db PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(fmha_db PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
