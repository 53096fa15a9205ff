pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET GLOBAL lapacke)
target_link_libraries(dsml_algo PUBLIC PkgConfig::OPENBLAS PkgConfig::LAPACKE)
