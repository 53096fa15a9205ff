#include "mpi/deaths.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(OMPI_HAVE_MPI_EXT_FTMPI) && OMPI_HAVE_MPI_EXT_FTMPI

void deaths_expect(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

void deaths_find(bool *dead) {
  MPI_Group failed, everyone;
  int count;
  MPIX_Comm_failure_ack(MPI_COMM_WORLD);
  MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &failed);
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  MPI_Group_size(failed, &count);
  for (int i = 0, rank; i < count; i++) {
    MPI_Group_translate_ranks(failed, 1, &i, everyone, &rank);
    dead[rank] = true;
  }
  MPI_Group_free(&everyone);
  if (failed != MPI_GROUP_EMPTY)
    MPI_Group_free(&failed);
}

#else

void deaths_expect(void) {}

void deaths_find(bool *dead) {} // NOLINT(readability-non-const-parameter)

#endif
