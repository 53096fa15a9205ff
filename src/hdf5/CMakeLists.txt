find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
dsml_layer(hdf5 dsml_base)
target_link_libraries(dsml_hdf5 PRIVATE HDF5::HDF5)
