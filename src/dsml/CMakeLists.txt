dsml_layer(dsml dsml_algorithm)
