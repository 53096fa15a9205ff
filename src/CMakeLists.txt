# A layer is a folder's sources, without programs and plug-ins, built as dsml_NAME on the libraries
# that follow.
function(dsml_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cpp)
  list(FILTER sources EXCLUDE REGEX "^plugins/|_main\\.c$")
  add_library(dsml_${name} STATIC ${sources})
  target_include_directories(dsml_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dsml_${name} PUBLIC ${ARGN})
endfunction()

# In order of dependence: each uses only those before it.
foreach(layer base format numerics space process model bridges systems algorithm optimise dsml bayes
              upgrade engine check schedule store summary library transport dispatch trainer cli)
  add_subdirectory(${layer})
endforeach()
