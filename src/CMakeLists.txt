# A layer is a folder's sources, without programs and plug-ins, built as dsml_NAME on the libraries
# that follow.
function(dsml_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cpp)
  list(FILTER sources EXCLUDE REGEX "^plugins/|_main\\.c$")
  # For tests: what DSML_RECOMPILE does not match is taken from the finished build in DSML_REUSE.
  set(inputs)
  foreach(source ${sources})
    if(DSML_REUSE AND NOT "${name}/${source}" MATCHES "${DSML_RECOMPILE}")
      set(source ${DSML_REUSE}/src/${name}/CMakeFiles/dsml_${name}.dir/${source}.o)
    endif()
    list(APPEND inputs ${source})
  endforeach()
  add_library(dsml_${name} STATIC ${inputs})
  if(inputs MATCHES "\\.o(;|$)")
    set_target_properties(dsml_${name} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(dsml_${name} PRIVATE stdc++)
  endif()
  target_include_directories(dsml_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dsml_${name} PUBLIC ${ARGN})
endfunction()

# In order of dependence: each uses only those before it.
foreach(layer base format numerics space process model bridges systems algorithm optimise dsml bayes
              upgrade engine check schedule store summary library transport dispatch trainer cli)
  add_subdirectory(${layer})
endforeach()
