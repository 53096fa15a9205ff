dsml_layer(upgrade dsml_model dsml_format)
