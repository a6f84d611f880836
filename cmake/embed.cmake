# fmha_embed(<target> <function> <file>...)
# Compiles text files into a target, so that the programs find them wherever they are copied.
# Defines `std::span<const fmha::EmbeddedFile> fmha::<function>()`; a file's name there is its path
# from the project's root.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(fmha_embed target function)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFUNCTION=${function}
              -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endfunction()
  return()
endif()

set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(REGEX REPLACE "//[^\n]*|/\\*[^*]*\\*/" "" code "${text}")
  string(REGEX REPLACE "[ \t\r\n]+" " " code " ${code} ")
  string(SHA1 hash "${code}")
  string(APPEND entries "{\"${name}\", R\"fmha_embedded(${text})fmha_embedded\"sv, \"${hash}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"problem/embedded.hpp\"
namespace fmha {
std::span<const EmbeddedFile> ${FUNCTION}() {
using std::operator\"\"sv;
static constexpr EmbeddedFile files[] = {
${entries}};
return files;
}
}
")
