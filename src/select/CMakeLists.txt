fmha_library(select SOURCES choose.cpp PUBLIC fmha_device fmha_store PRIVATE fmha_input_results)
file(GLOB shipped_results CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/results/*.json)
fmha_embed(fmha_select shipped_result_files ${shipped_results})

fmha_library(results_file SOURCES results_file.cpp PUBLIC fmha_store PRIVATE fmha_input_results)
