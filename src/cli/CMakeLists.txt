dsml_layer(cli dsml_summary dsml_check)

add_executable(dsml-train train_main.c)
target_link_libraries(dsml-train dsml_cli dsml_trainer)

add_executable(dsml dsml_main.c)
target_link_libraries(dsml dsml_cli)
