# Systems that are installed as plug-ins and found by name. Each folder is one, built from its
# sources against the public header and the libraries that follow.
function(dsml_installed_system name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(system_${name} MODULE ${sources})
  target_link_libraries(system_${name} PRIVATE dsml::plugin ${ARGN})
  set_target_properties(system_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dsml/systems)
  install(TARGETS system_${name} DESTINATION lib/dsml/systems)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
