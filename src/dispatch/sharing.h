/* Before any work, rank 0 asks every rank what it could use, and gives each its share. */
#ifndef DISPATCH_SHARING_H
#define DISPATCH_SHARING_H

#include "dispatch/dispatcher.h"

/* Does nothing for a job without [resources], or with a bad one, which opening it reports. Workers
 * for whom nothing is left rest. */
bool sharing_begin(dispatcher *ranks, const job_request *request, error *err);

#endif
