dsml_layer(dispatch dsml_engine dsml_schedule dsml_transport)
target_compile_definitions(dsml_dispatch PRIVATE DSML_VERSION="${PROJECT_VERSION}")
