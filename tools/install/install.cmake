# What `cmake --install` and CPack lay down. The programs find lib/dsml and share/dsml from their
# own place, so these folders have fixed names and the tree can be moved.
install(TARGETS dsml dsml-train DESTINATION bin)
install(DIRECTORY include/dsml DESTINATION include)
install(DIRECTORY jobs slurm DESTINATION share/dsml USE_SOURCE_PERMISSIONS
        REGEX "/(jobs|slurm)/(.*/)?(runs|build|__pycache__)$" EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/dsml)
install(DIRECTORY docs DESTINATION share/doc/dsml)

# find_package(dsml) and pkg-config.
include(CMakePackageConfigHelpers)
install(TARGETS dsml_plugin dsml_shared EXPORT dsml DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/lib/libdsml.a DESTINATION lib)
install(EXPORT dsml NAMESPACE dsml:: FILE dsml-targets.cmake DESTINATION lib/cmake/dsml)
configure_file(${CMAKE_CURRENT_LIST_DIR}/dsml-static.cmake.in dsml-static.cmake @ONLY)
write_basic_package_version_file(dsml-config-version.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/dsml-config.cmake ${PROJECT_BINARY_DIR}/dsml-static.cmake
              ${PROJECT_BINARY_DIR}/dsml-config-version.cmake
        DESTINATION lib/cmake/dsml)
list(JOIN DSML_STATIC_NEEDS " " static_needs)
configure_file(${CMAKE_CURRENT_LIST_DIR}/dsml.pc.in dsml.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dsml.pc DESTINATION lib/pkgconfig)

# dpkg-shlibdeps finds the libraries; the rest is what the programs start.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dsml developers" CACHE STRING "The maintainer of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "openmpi-bin, python3, python3-numpy, python3-h5py, python3-matplotlib, python3-tomli, python3-tomli-w, python3-tqdm")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "hdf5-tools, cmake, pkg-config")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Trains simulators, Python models and programs across MPI ranks by DSML or CNS,
with the same bits at any rank count and after any interruption.")
include(CPack)
