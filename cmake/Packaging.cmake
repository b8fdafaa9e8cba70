# Installation and the Debian package. The command finds the other parts from its own place, so the folders below the
# prefix are fixed.

include(CMakePackageConfigHelpers)
set(package_dir ${PROJECT_BINARY_DIR}/lib/cmake/clsan)
configure_file(${CMAKE_CURRENT_LIST_DIR}/clsanConfig.cmake ${package_dir}/clsanConfig.cmake COPYONLY)
write_basic_package_version_file(${package_dir}/clsanConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
configure_file(${PROJECT_SOURCE_DIR}/docs/clsan.1.in ${PROJECT_BINARY_DIR}/share/man/man1/clsan.1 @ONLY)

install(TARGETS clsan clsan_command RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS clsan_native LIBRARY DESTINATION lib/clsan)
if(TARGET clsan_rewrite)
  # Clang's libraries may be in a folder that the dynamic loader does not search.
  set_target_properties(clsan_rewrite PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS clsan_rewrite RUNTIME DESTINATION lib/clsan)
endif()
install(DIRECTORY ${package_dir} DESTINATION lib/cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/clsan PATTERN *.in EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The clsan maintainers" CACHE STRING "The maintainer that the Debian package names")
set(CPACK_PACKAGE_DESCRIPTION "clsan runs an unmodified OpenCL program on its real driver and reports misuse
of mapped memory, pending transfers and host pointers, and races between
commands, each with its source line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.10), python3-jinja2, binutils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pocl-opencl-icd, gdb")
include(CPack)
