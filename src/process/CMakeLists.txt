dsml_layer(process dsml_base ${CMAKE_DL_LIBS})

# What a model's process needs lies in lib/dsml, in the build tree as in an installation.
add_executable(dsml-keeper keeper_main.c)
target_link_libraries(dsml-keeper dsml_base)
set_target_properties(dsml-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dsml)
add_dependencies(dsml_process dsml-keeper)
install(TARGETS dsml-keeper DESTINATION lib/dsml)
