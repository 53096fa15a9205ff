#include "mpi/world.h"

#include "base/memory.h"

#include <mpi.h>
#include <stdlib.h>

static bool joined, broken;

/* What launchers tell the processes that they start. srun comes last: mpirun may run within it. */
static const struct {
  const char *rank, *size;
} launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_RANK", "PMI_SIZE"},
                 {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
/* Launchers that do not tell the size. DSML_MPI stands for any that is not listed. */
static const char *const other_signs[] = {"PMIX_RANK",   "PMI_PORT",    "PMI_FD",
                                          "PALS_RANKID", "ALPS_APP_PE", "DSML_MPI"};

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

/* The size is 0 if no launcher is seen, and -1 if it does not say. */
static world as_launched(void) {
  for (size_t i = 0; i < COUNT_OF(launchers); i++)
    if (number_in(launchers[i].size) > 0)
      return (world){number_in(launchers[i].rank), number_in(launchers[i].size)};
  for (size_t i = 0; i < COUNT_OF(other_signs); i++)
    if (getenv(other_signs[i]))
      return (world){0, -1};
  return (world){0, 0};
}

bool world_join(world *self, int *argc, char ***argv, error *err) {
  world launched = as_launched();
  *self = (world){0, 1};
  if (launched.size == 0 || launched.size == 1)
    return true;
  /* Under the wrong launcher, Open MPI would otherwise start a daemon for each lone process. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int threads;
  MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &threads);
  joined = true;
  MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &self->size);
  if (self->size == 1 && launched.size > 1) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    for (length = 0; library[length] && library[length] != ',' && library[length] != '\n';)
      length++;
    self->rank = launched.rank;
    return FAIL(err, STATUS_USAGE,
                "the launcher started %d processes and MPI sees 1, so it belongs to another MPI. "
                "Use the mpirun of %.*s, which this program was built with, or srun --mpi=pmix",
                launched.size, length, library);
  }
  return threads >= MPI_THREAD_SERIALIZED ||
         FAIL(err, STATUS_FAILED, "this MPI lacks MPI_THREAD_SERIALIZED");
}

void world_mark_broken(void) {
  broken = true;
}

void world_leave(void) {
  if (joined && !broken)
    MPI_Finalize();
  joined = false;
}
