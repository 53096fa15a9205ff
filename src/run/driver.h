/* Rank 0's loop: keeps a sweep's runs going over one executor, saves them, and ends them. */
#ifndef RUN_DRIVER_H
#define RUN_DRIVER_H

#include "run/executor.h"
#include "run/sweep.h"

typedef struct {
  const sweep *runs;
  executor *ranks;
  int ranks_on_node; /* on this one, rank 0 included */
  bool fresh;
  /* Ends the process. The guard's thread calls it when the main thread is stuck in a model. */
  void (*leave)(exit_status code);
} driver_request;

/* Reports its own errors. */
exit_status driver_train(const driver_request *request);

#endif
