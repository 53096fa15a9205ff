set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
dsml_layer(transport dsml_base Threads::Threads)
target_link_libraries(dsml_transport PRIVATE MPI::MPI_C)
