# fmha_tuned_header(<name> DATABASE <file> [NAMESPACE <namespace>] [DEVICE <name>] [KERNEL <family>]
#                   [FLUSH_CACHE] [SUSTAINED])
# An interface library, <name>, whose header <name>.hpp has a constexpr lookup of the winners in a
# database or in exported JSON. The namespace is <name> unless given.
function(fmha_tuned_header name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FLUSH_CACHE;SUSTAINED" "DATABASE;NAMESPACE;DEVICE;KERNEL" "")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT arg_DATABASE)
    message(FATAL_ERROR "usage: fmha_tuned_header(<name> DATABASE <file> [NAMESPACE <namespace>] "
                        "[DEVICE <name>] [KERNEL <family>] [FLUSH_CACHE] [SUSTAINED])")
  endif()
  get_filename_component(database "${arg_DATABASE}" ABSOLUTE)
  if(NOT arg_NAMESPACE)
    string(MAKE_C_IDENTIFIER ${name} arg_NAMESPACE)
  endif()

  set(flags --format header --db "${database}" --namespace ${arg_NAMESPACE})
  if(arg_DEVICE)
    list(APPEND flags --device-name "${arg_DEVICE}")
  endif()
  if(arg_KERNEL)
    list(APPEND flags --kernel "${arg_KERNEL}")
  endif()
  if(arg_FLUSH_CACHE)
    list(APPEND flags --flush-cache)
  endif()
  if(arg_SUSTAINED)
    list(APPEND flags --sustained)
  endif()

  # The header keeps its time unless the winners change, so that a benchmark run, which also writes
  # to the database, rebuilds nothing.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_include")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${folder}/newest"
    BYPRODUCTS "${folder}/${name}.hpp"
    COMMAND fmha::fmha-db export ${flags} --output "${folder}/newest"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${folder}/newest" "${folder}/${name}.hpp"
    DEPENDS "${database}" $<TARGET_FILE:fmha::fmha-db>
    COMMENT "Exporting the winners to ${name}.hpp"
    VERBATIM)
  add_custom_target(${name}_export DEPENDS "${folder}/newest")

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_export)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
endfunction()
