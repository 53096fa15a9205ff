file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "_main\\.c$")
add_library(dsml_bridges STATIC ${sources})
target_link_libraries(dsml_bridges PUBLIC dsml_base dsml::plugin)

# What the bridges start lies in lib/dsml, in the build tree as in an installation.
add_executable(dsml-keeper keeper_main.c)
target_link_libraries(dsml-keeper dsml_base)
set_target_properties(dsml-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dsml)
add_dependencies(dsml_bridges dsml-keeper)
install(TARGETS dsml-keeper DESTINATION lib/dsml)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} runner/*.py)
foreach(script ${scripts})
  configure_file(${script} ${PROJECT_BINARY_DIR}/lib/dsml/${script} COPYONLY)
  get_filename_component(folder ${script} DIRECTORY)
  install(FILES ${script} DESTINATION lib/dsml/${folder})
endforeach()
