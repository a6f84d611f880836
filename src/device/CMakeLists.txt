fmha_library(device SOURCES compile_cache.cpp shared_library.cpp
             PUBLIC fmha_problem PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
foreach(kind IN ITEMS cpu cuda)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${kind}/CMakeLists.txt)
    add_subdirectory(${kind})
  endif()
endforeach()
