/* Every rank but 0: runs the pieces that it is sent, until it is told to end. */
#ifndef MPI_WORKER_H
#define MPI_WORKER_H

#include "base/error.h"

/* `leave` ends the process, for when the main thread is stuck in a model. */
exit_status worker_serve(void (*leave)(exit_status code));

#endif
