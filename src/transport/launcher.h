/* What is known of the program that started this one: mpirun, srun or their like. */
#ifndef TRANSPORT_LAUNCHER_H
#define TRANSPORT_LAUNCHER_H

#include <stdbool.h>

typedef struct {
  int rank, size;
} world;

/* The size is 0 if no launcher is seen, and -1 if it does not say. */
world launcher_world(void);
/* Of any MPI, as against srun. */
bool launcher_is_mpirun(void);
/* Whether Open MPI started this process, and was told nothing of where to place it. */
bool launcher_binds_unasked(void);
/* 1 if it does not say. */
int launcher_ranks_on_node(void);
/* When a job is aborted, mpirun waits for a silent host without limit, and holds the allocation.
 * If mpirun is this process's parent, it is killed should it outlast the job by some seconds. */
void launcher_limit_wait(void);

#endif
