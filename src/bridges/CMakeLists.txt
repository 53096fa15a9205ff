dsml_layer(bridges dsml_model)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/python python/*.py)
foreach(script ${scripts})
  configure_file(python/${script} ${PROJECT_BINARY_DIR}/lib/dsml/${script} COPYONLY)
  get_filename_component(folder ${script} DIRECTORY)
  install(FILES python/${script} DESTINATION lib/dsml/${folder})
endforeach()
