# What each release promised, through the programs and libraries alone. See docs/testing.md.
find_program(FMHA_PYTEST pytest HINTS ${PROJECT_BINARY_DIR}/venv/bin)
if(NOT FMHA_PYTEST)
  message(STATUS "No pytest: the tests of earlier releases' promises are left out")
  return()
endif()

add_test(NAME Releases COMMAND ${FMHA_PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Releases PROPERTIES LABELS host TIMEOUT 600 ENVIRONMENT
  "FMHA_BUILD_DIR=${PROJECT_BINARY_DIR};FMHA_LIBRARY=$<TARGET_FILE:fmha_attention>")
