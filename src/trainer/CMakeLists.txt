dsml_layer(trainer dsml_check dsml_dispatch dsml_summary)
