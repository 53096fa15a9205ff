/* Whether a job is the one that made a checkpoint. */
#ifndef RUN_IDENTITY_H
#define RUN_IDENTITY_H

#include "run/job.h"

/* A line "CHECKSUM KEY" for each file that the job names. The caller frees it. */
char *identity_of_files(const job *self);
/* Refuses, naming the first difference that alters the computation. */
bool identity_check(const job *self, const char *stored_job, error *err);
/* Names each file whose contents have changed. The run goes on: a mended model or new data is a
 * good reason to resume. */
void identity_note_changed_files(const char *files, const char *stored_files);

#endif
