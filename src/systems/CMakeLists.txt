dsml_layer(systems dsml_bridges)
add_subdirectory(plugins)
