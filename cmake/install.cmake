# cmake --install, and the packages that cpack makes. Kernels, tables and spaces are compiled in, so
# only Python kernels need data files, and every path in the package files is relative.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fmha)
set_target_properties(fmha_db PROPERTIES EXPORT_NAME db)
set_target_properties(fmha_attention PROPERTIES EXPORT_NAME attention)
install(TARGETS fmha-tune fmha-bench fmha-db fmha_db fmha_attention EXPORT fmha
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/api/fmha TYPE INCLUDE)
install(DIRECTORY docs/ examples TYPE DOC)
# The programs look for these from their own folder.
cmake_path(GET CMAKE_INSTALL_BINDIR PARENT_PATH beside_programs)
cmake_path(APPEND beside_programs libexec OUTPUT_VARIABLE libexec)
cmake_path(APPEND beside_programs share OUTPUT_VARIABLE share)
install(TARGETS fmha-worker DESTINATION ${libexec})
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/fmha DESTINATION ${share} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/slurm_sweep.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/fmha)

install(EXPORT fmha NAMESPACE fmha:: FILE fmha-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(fmha-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/fmha-config.cmake cmake/tuned_header.cmake
              ${PROJECT_BINARY_DIR}/fmha-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(fmha_pkg_config name library description)
  configure_file(cmake/fmha.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
fmha_pkg_config(fmha fmha_db "Looks up tuned attention configs; needs SQLite alone")
fmha_pkg_config(fmha-attention fmha "Runs tuned attention kernels")

# The same names for a project that adds this one as a subdirectory.
add_library(fmha::attention ALIAS fmha_attention)
add_library(fmha::db ALIAS fmha_db)
add_executable(fmha::fmha-db ALIAS fmha-db)
include(cmake/tuned_header.cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME fmha-tune)
set(CPACK_PACKAGE_CONTACT "The fmha-tune maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Autotuning benchmark harness for attention kernels")
set(CPACK_PACKAGE_DESCRIPTION "Searches, verifies and times kernel configs, and keeps the winners\nin a database that other builds can query.")
set(CPACK_PACKAGE_FILE_NAME fmha-tune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# So that dpkg runs ldconfig.
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build")
include(CPack)
