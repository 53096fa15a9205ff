dsml_layer(model dsml_format Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(plugins)

# What a model's process needs lies in lib/dsml, in the build tree as in an installation.
add_executable(dsml-keeper process/keeper_main.c)
target_link_libraries(dsml-keeper dsml_base)
set_target_properties(dsml-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dsml)
add_dependencies(dsml_model dsml-keeper)
install(TARGETS dsml-keeper DESTINATION lib/dsml)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/python python/*.py)
foreach(script ${scripts})
  configure_file(python/${script} ${PROJECT_BINARY_DIR}/lib/dsml/${script} COPYONLY)
  get_filename_component(folder ${script} DIRECTORY)
  install(FILES python/${script} DESTINATION lib/dsml/${folder})
endforeach()
