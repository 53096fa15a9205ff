dsml_layer(check dsml_engine)
