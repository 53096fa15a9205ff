dsml_layer(store dsml_engine dsml_schedule)
