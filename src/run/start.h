/* [start]: a job that begins from another run's state. The checkpoint keeps a copy as /start, so
 * the other run is read only until there is a checkpoint. */
#ifndef RUN_START_H
#define RUN_START_H

#include "run/job.h"

/* Overwrites fields of self->start, if the job asks for that. */
bool start_read(job *self, const job_request *request, error *err);

#endif
