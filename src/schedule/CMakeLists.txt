dsml_layer(schedule dsml_model)
