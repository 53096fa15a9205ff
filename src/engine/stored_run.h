/* Another run, read from its checkpoint without its system and without disturbing it. */
#ifndef ENGINE_STORED_RUN_H
#define ENGINE_STORED_RUN_H

#include "base/archive.h"
#include "space/parameters.h"

typedef struct {
  char *folder;
  archive contents;
  setting_list given; /* its resolved job */
  options job;
  parameter_list parameters;
} stored_run;

/* `path` is a run's folder or a checkpoint. Close it after a failure too. */
bool stored_run_open(stored_run *self, const char *path, error *err);
void stored_run_close(stored_run *self);
/* What a job needs of the checkpoint that it is about to resume: the texts, and /start. Returns the
 * resolved job, or NULL if none can be read; resuming meets any damage again, and reports it. */
const char *stored_run_peek(const char *folder, archive *contents);
/* GROUP/NAME, or NULL. */
const array *stored_run_field(const stored_run *self, const char *group, const char *name);
/* The field of /state that holds the named parameters, or NULL. */
const array *stored_run_parameter_field(const stored_run *self);

#endif
