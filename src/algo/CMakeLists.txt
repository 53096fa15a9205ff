dsml_layer(algo dsml_model dsml_blas)

# Each folder NAME is an algorithm: it defines NAME_algorithm.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(name ${entries})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${name}.c)
    string(APPEND registry "ALGORITHM(${name})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT registry.inc CONTENT "${registry}")
target_include_directories(dsml_algo PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
