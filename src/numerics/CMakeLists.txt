dsml_layer(numerics dsml_base dsml_blas)
