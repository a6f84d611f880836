# One library under the names of three, in a folder that only ROCM_PATH leads to.
add_library(fmha_emulated_hip SHARED hiprtc.cpp instructions.cpp runtime.cpp)
target_include_directories(fmha_emulated_hip PRIVATE ${PROJECT_SOURCE_DIR}/kernels/hip)
target_compile_definitions(fmha_emulated_hip PRIVATE FMHA_OWN_NAME="libamdhip64.so.7")
target_link_libraries(fmha_emulated_hip PRIVATE fmha_emulator fmha_host_compiler ${CMAKE_DL_LIBS})
set_source_files_properties(hiprtc.cpp runtime.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(fmha_emulated_hip PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 7
                                                   LIBRARY_OUTPUT_DIRECTORY lib)
foreach(name IN ITEMS libhiprtc.so.7 libamd_comgr.so.3)
  add_custom_command(TARGET fmha_emulated_hip POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libamdhip64.so.7 lib/${name})
endforeach()
