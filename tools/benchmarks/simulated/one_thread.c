/* What the trainer needs under SimGrid, whose ranks share one real thread. The linker's --wrap puts
 * these in place. */
#include "base/clock.h"
#include "dispatch/protocol.h"
#include "model/guard.h"

#include <math.h>
#include <mpi.h>
#include <simgrid/engine.h>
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
  return (uint64_t)(simgrid_get_clock() / GUARD_TICK);
}

/* Every rank would take milliseconds to describe the same machine. */
void __wrap_fingerprint_add_platform(char **text) {}

/* Each rank has its own copy of these. */
static int own_rank;
static bool is_passing_on; /* its latest message was a long one to another worker */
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
  is_passing_on = rank != 0 && count > LARGEST_RELAYED;
  smpi_bench_end(); /* or other ranks' turns would count as this one's computing */
  if (rank)
    sg_sem_release(doorbells[rank]);
  smpi_bench_begin();
  return result;
}

/* SimGrid 3.32 never forgets a receive that a test has ended, and slows with each. Waiting costs
 * rank 0 no less. */
int __wrap_MPI_Irecv(void *bytes, int count, MPI_Datatype type, int rank, int tag, MPI_Comm world,
                     MPI_Request *request) {
  *request = MPI_REQUEST_NULL;
  return MPI_Recv(bytes, count, type, rank, tag, world, MPI_STATUS_IGNORE);
}

double __real_clock_now(void);

/* Saves the simulator a turn. A worker's computing still counts, at its next call of MPI. */
double __wrap_clock_now(void) {
  return own_rank ? simgrid_get_clock() : __real_clock_now();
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
