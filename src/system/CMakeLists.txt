dsml_layer(system dsml_base dsml_systems ${CMAKE_DL_LIBS})
