find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

find_program(FMHA_PYTEST pytest HINTS ${PROJECT_BINARY_DIR}/venv/bin)

# fmha_pytest_folder(<name>)
# The tests that pytest finds in the current folder, as one test.
function(fmha_pytest_folder name)
  if(NOT FMHA_PYTEST)
    message(STATUS "No pytest: the test ${name} is left out")
    return()
  endif()
  add_test(NAME ${name}
           COMMAND ${FMHA_PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS host TIMEOUT 600 ENVIRONMENT
    "FMHA_BUILD_DIR=${PROJECT_BINARY_DIR};FMHA_LIBRARY=$<TARGET_FILE:fmha_attention>")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
