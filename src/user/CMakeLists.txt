find_package(muparser REQUIRED)

fmha_library(user
  SOURCES expression.cpp features.cpp launch.cpp library.cpp manifest.cpp manifest_family.cpp
          manifest_values.cpp names.cpp parameters.cpp python.cpp sources.cpp
  PUBLIC fmha_backends fmha_input
  PRIVATE fmha_device_cuda fmt::fmt muparser::muparser nlohmann_json::nlohmann_json
          ${CMAKE_DL_LIBS})
target_include_directories(fmha_user PRIVATE ${PROJECT_SOURCE_DIR}/src/api)
fmha_embed(fmha_user user_header_files ${CMAKE_CURRENT_SOURCE_DIR}/stand_in.cuh)
fmha_embed(fmha_user user_signature_files ${CMAKE_CURRENT_SOURCE_DIR}/signature.cuh)
