file(GLOB shared CONFIGURE_DEPENDS *.c)
list(FILTER shared EXCLUDE REGEX "_main\\.c$")
add_library(dsml_cli STATIC ${shared})
target_link_libraries(dsml_cli PUBLIC dsml_run dsml_hdf5 dsml_toml)

add_executable(dsml-train train_main.c)
target_link_libraries(dsml-train dsml_cli dsml_mpi)

add_executable(dsml dsml_main.c)
target_link_libraries(dsml dsml_cli)
