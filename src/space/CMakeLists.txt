dsml_layer(space dsml_base)
