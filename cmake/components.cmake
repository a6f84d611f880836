# fmha_library(<name> SOURCES <file>... [PUBLIC <library>...] [PRIVATE <library>...])
# A component, fmha_<name>. Its headers are included by their path under src/.
function(fmha_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(fmha_${name} STATIC ${arg_SOURCES})
  target_include_directories(fmha_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_link_libraries(fmha_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# fmha_program(<name> SOURCES <file>... LIBRARIES <library>...)
function(fmha_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# fmha_test(<name> SOURCES <file>... LIBRARIES <library>... [LABEL <label>] [OPTIMIZE])
# A GoogleTest program, <name>_test. Its own sources are built without optimisation, which halves
# their compile time, unless OPTIMIZE is given.
function(fmha_test name)
  cmake_parse_arguments(arg "OPTIMIZE" "LABEL" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name}_test PRIVATE FMHA_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  FMHA_BIN_DIR="${PROJECT_BINARY_DIR}/bin")
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # One folder deep, as the programs are, so that it finds the compilers that they find.
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(NOT arg_OPTIMIZE)
    target_compile_options(${name}_test PRIVATE -O0)
  endif()
  if(NOT arg_LABEL)
    set(arg_LABEL host)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS ${arg_LABEL} TIMEOUT 600)
endfunction()
