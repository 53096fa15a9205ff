/* The executor on rank 0: decides where each piece runs. Timing decides that, and nothing else. */
#ifndef MPI_COORDINATOR_H
#define MPI_COORDINATOR_H

#include "run/executor.h"

executor *coordinator_create(int ranks);
void coordinator_destroy(executor *self);

#endif
