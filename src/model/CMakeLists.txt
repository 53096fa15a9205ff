dsml_layer(model dsml_format dsml_space dsml_process Threads::Threads ${CMAKE_DL_LIBS})
