# Both take the list of columns from fmha_store, and open no database.
fmha_library(report
  SOURCES data.cpp escape.cpp grid.cpp json.cpp report.cpp rows.cpp summary.cpp tables.cpp
          wording.cpp
  PUBLIC fmha_problem
  PRIVATE fmha_store fmt::fmt nlohmann_json::nlohmann_json)

fmha_library(input_results
  SOURCES ../input/results.cpp
  PUBLIC fmha_problem
  PRIVATE fmha_store nlohmann_json::nlohmann_json)
