dsml_layer(systems dsml::plugin)
