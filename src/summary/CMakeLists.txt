dsml_layer(summary dsml_store)
