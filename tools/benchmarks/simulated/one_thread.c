/* What the trainer needs under SimGrid, whose ranks share one real thread. The linker's --wrap puts
 * these in place. */
#include "base/clock.h"
#include "model/guard.h"

#include <math.h>
#include <mpi.h>
#include <simgrid/semaphore.h>
#include <stdio.h>
#include <stdlib.h>

/* The guard is never started, and its ticks follow the simulated clock. */
void __wrap_guard_catch_stop_signals(void) {}

void __wrap_guard_start(guard_handler *handler, void *context) {}

void __wrap_guard_stop(void) {}

void __wrap_main_thread_run(void (*task)(void *), void *argument) {
  task(argument);
}

uint64_t __wrap_guard_ticks(void) {
  return (uint64_t)(clock_now() / 0.05);
}

/* Each rank has its own copy of these. */
static int own_rank;
static bool is_passing_on; /* its latest message went to another worker */
static sg_sem_t *doorbells;

int __wrap_MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
  int result = MPI_Init(argc, argv), ranks;
  *provided = wanted;
  MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (!own_rank && (doorbells = calloc((size_t)ranks, sizeof(sg_sem_t))))
    for (int rank = 0; rank < ranks; rank++)
      doorbells[rank] = sg_sem_init(0);
  MPI_Bcast(&doorbells, sizeof(sg_sem_t *), MPI_BYTE, 0, MPI_COMM_WORLD);
  return result;
}

int __wrap_MPI_Isend(const void *bytes, int count, MPI_Datatype type, int rank, int tag,
                     MPI_Comm world, MPI_Request *request) {
  int result = PMPI_Isend(bytes, count, type, rank, tag, world, request);
  is_passing_on = rank != 0;
  smpi_bench_end(); /* or other ranks' turns would count as this one's computing */
  if (rank)
    sg_sem_release(doorbells[rank]);
  smpi_bench_begin();
  return result;
}

void __real_messages_pause(double since);

/* A thousand polling workers take hours to simulate. So a worker sleeps until it is sent something,
 * and then for the mean delay that its polling would have added. Senders really poll. */
void __wrap_messages_pause(double since) {
  if (!own_rank || is_passing_on) {
    __real_messages_pause(since);
    clock_sleep(2e-6); /* stands for the probes, which SimGrid is told take no time */
    return;
  }
  smpi_bench_end();
  sg_sem_acquire_timeout(doorbells[own_rank], 1);
  smpi_bench_begin();
  clock_sleep(fmin((clock_now() - since) / 32, 2e-3));
}
