/* Whether a job is the one that made a checkpoint, by its keys. */
#ifndef ENGINE_SAME_JOB_H
#define ENGINE_SAME_JOB_H

#include "base/archive.h"
#include "base/options.h"

/* False for the keys that may change between starts. */
bool key_alters_computation(const char *key);
/* Refuses, naming the first difference that alters the computation. `folder` is for the message. */
bool same_job(const options *job, const archive *stored, const char *folder, error *err);
/* Refuses a new job that could not be read back from its checkpoint. */
bool job_can_be_stored(const options *job, error *err);

#endif
