# find_package(fmha) gives fmha::db, fmha::attention and fmha_tuned_header(). Both libraries are
# shared, and their headers include no other package's, so there is nothing more to find.
include(${CMAKE_CURRENT_LIST_DIR}/fmha-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tuned_header.cmake)
