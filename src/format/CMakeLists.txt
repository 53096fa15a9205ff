find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
dsml_layer(format dsml_base)
target_link_libraries(dsml_format PRIVATE HDF5::HDF5)
target_include_directories(dsml_format SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
# Reading a job takes no time, and compiling the parser does.
set_source_files_properties(toml.cpp PROPERTIES COMPILE_OPTIONS "-O1;-g0")
