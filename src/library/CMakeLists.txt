# libdsml keeps only what <dsml/dsml.h> reaches, and exports nothing else.
dsml_layer(library dsml_summary)
set(whole -Wl,--whole-archive $<TARGET_FILE:dsml_library> -Wl,--no-whole-archive)
set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")

add_library(dsml_shared SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(dsml_shared PRIVATE ${whole} dsml_library)
target_link_options(dsml_shared PRIVATE -Wl,--gc-sections,--as-needed,--version-script=${map})
target_include_directories(dsml_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:include>)
set_target_properties(dsml_shared PROPERTIES OUTPUT_NAME dsml EXPORT_NAME dsml SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# One object, in which names such as `allocate` are local and cannot clash with a program's own.
set(layers library summary store schedule engine upgrade bayes dsml optimise algorithm systems bridges model
           process space numerics format base)
list(TRANSFORM layers PREPEND dsml_)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
file(STRINGS ${PROJECT_SOURCE_DIR}/include/dsml/dsml.h roots REGEX "^DSML_API")
list(TRANSFORM roots REPLACE "[^(]*(dsml_[a-z_]+)\\(.*" "--undefined=\\1")
set(static ${PROJECT_BINARY_DIR}/lib/libdsml.a)
add_custom_command(
  OUTPUT ${static}
  COMMAND ${CMAKE_LINKER} -r --gc-sections --force-group-allocation ${roots} ${archives} -o dsml.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=dsml_* --strip-unneeded dsml.o
  COMMAND ${CMAKE_AR} crs ${static} dsml.o
  DEPENDS ${layers}
  VERBATIM)
add_custom_target(dsml_static ALL DEPENDS ${static})

get_target_property(hdf5 dsml_format DSML_NEEDS)
get_target_property(blas dsml_blas INTERFACE_LINK_LIBRARIES)
get_target_property(jansson PkgConfig::JANSSON INTERFACE_LINK_LIBRARIES)
get_target_property(base dsml_base DSML_NEEDS)
set(DSML_STATIC_NEEDS ${hdf5} ${blas} ${jansson} ${base} -lstdc++ -lpthread -ldl -lm CACHE INTERNAL "")
