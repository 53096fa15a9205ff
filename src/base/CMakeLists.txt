find_package(ZLIB 1.2.9 REQUIRED)
dsml_layer(base dsml::plugin ZLIB::ZLIB Threads::Threads)

# Where GNU libiconv is installed, as by conda or Spack, its header hides the C library's.
find_library(ICONV_LIBRARY iconv)
set_property(TARGET dsml_base PROPERTY DSML_NEEDS ${ZLIB_LIBRARIES}) # of the static libdsml
if(ICONV_LIBRARY)
  target_link_libraries(dsml_base PRIVATE ${ICONV_LIBRARY})
  set_property(TARGET dsml_base APPEND PROPERTY DSML_NEEDS ${ICONV_LIBRARY})
endif()

# For the users of blas.h. BLA_VENDOR chooses among several.
set(BLA_SIZEOF_INTEGER 4)
find_package(LAPACK REQUIRED)
add_library(dsml_blas INTERFACE)
target_link_libraries(dsml_blas INTERFACE ${LAPACK_LINKER_FLAGS} ${LAPACK_LIBRARIES} ${BLAS_LIBRARIES})
