dsml_layer(trainer dsml_dispatch dsml_summary)
