dsml_layer(optimise dsml_algorithm)
