dsml_layer(schedule dsml_systems)
