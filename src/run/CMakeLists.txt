pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
dsml_layer(run dsml_algo PkgConfig::JANSSON Threads::Threads)
target_compile_definitions(dsml_run PUBLIC DSML_VERSION="${PROJECT_VERSION}")
