dsml_layer(upgrade dsml_optimise)
