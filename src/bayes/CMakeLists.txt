dsml_layer(bayes dsml_optimise)
