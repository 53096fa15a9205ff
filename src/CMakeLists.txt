# A layer is a folder's sources, built as dsml_NAME on the libraries that follow.
function(dsml_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
  add_library(dsml_${name} STATIC ${sources})
  target_include_directories(dsml_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(dsml_${name} PUBLIC ${ARGN})
endfunction()

# In order of dependence: each uses only those before it.
add_subdirectory(base)
add_subdirectory(systems)
add_subdirectory(system)
add_subdirectory(algo)
add_subdirectory(run)
add_subdirectory(mpi)
add_subdirectory(hdf5)
add_subdirectory(toml)
add_subdirectory(cli)
add_subdirectory(plugins)
