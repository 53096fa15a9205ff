if(NOT DEFINED CACHE{HDF5_LIBRARIES}) # as for the wheel, with HDF5_INCLUDE_DIRS
  find_package(HDF5 1.10 REQUIRED COMPONENTS C)
endif()
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
dsml_layer(format dsml_base)
# The target HDF5::HDF5 needs CMake 3.19.
target_link_libraries(dsml_format PRIVATE ${HDF5_LIBRARIES})
set_property(TARGET dsml_format PROPERTY DSML_NEEDS ${HDF5_LIBRARIES}) # of the static libdsml
target_include_directories(dsml_format SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${TOML_INCLUDE_DIR})
# Reading a job takes no time, and compiling the parser does.
set_source_files_properties(toml.cpp PROPERTIES COMPILE_OPTIONS "-O1;-g0")

# A parallel HDF5's header includes mpi.h. HDF5_IS_PARALLEL is not set for every way of finding it.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
unset(DSML_PARALLEL_HDF5 CACHE)
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h DSML_PARALLEL_HDF5)
if(DSML_PARALLEL_HDF5)
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(dsml_format PRIVATE MPI::MPI_C)
endif()
