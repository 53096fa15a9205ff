set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
dsml_layer(mpi dsml_run)
target_link_libraries(dsml_mpi PRIVATE MPI::MPI_C)
