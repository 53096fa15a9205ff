dsml_layer(algorithm dsml_model dsml_numerics)
