dsml_layer(system dsml_base dsml_systems dsml_bridges ${CMAKE_DL_LIBS})
