dsml_layer(bayes dsml_algorithm)
