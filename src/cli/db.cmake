fmha_program(fmha-db
  SOURCES db_commands.cpp db_main.cpp
  LIBRARIES fmha_input fmha_input_results fmha_report fmha_store CLI11::CLI11)
