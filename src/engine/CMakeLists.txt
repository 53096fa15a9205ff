pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
dsml_layer(engine dsml_optimise dsml_dsml dsml_bayes dsml_upgrade PkgConfig::JANSSON)
target_compile_definitions(dsml_engine PUBLIC DSML_VERSION="${PROJECT_VERSION}")
