fmha_library(report
  SOURCES data.cpp escape.cpp grid.cpp json.cpp report.cpp rows.cpp summary.cpp tables.cpp
          wording.cpp
  PUBLIC fmha_problem
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

fmha_library(input_results
  SOURCES ../input/results.cpp
  PUBLIC fmha_problem
  PRIVATE nlohmann_json::nlohmann_json)
