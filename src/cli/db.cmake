fmha_program(fmha-db
  SOURCES db_commands.cpp db_files.cpp db_main.cpp
  LIBRARIES fmha_db_reports fmha_input fmha_results_file CLI11::CLI11)
# It only reads the command line, and CLI11 takes twice as long to compile with optimisation.
set_source_files_properties(db_main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS FMHA_VERSION="${PROJECT_VERSION}")
