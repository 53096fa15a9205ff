/* Another run, read from its checkpoint without its system and without disturbing it. */
#ifndef ENGINE_STORED_RUN_H
#define ENGINE_STORED_RUN_H

#include "base/archive.h"
#include "model/parameters.h"

typedef struct {
  archive contents;
  setting_list given; /* its resolved job */
  options job;
  parameter_list parameters;
} stored_run;

/* `path` is a run's folder or a checkpoint. Close it after a failure too. */
bool stored_run_open(stored_run *self, const char *path, error *err);
void stored_run_close(stored_run *self);
/* GROUP/NAME, or NULL. */
const array *stored_run_field(const stored_run *self, const char *group, const char *name);
/* The field of /state that holds the named parameters, or NULL. */
const array *stored_run_parameter_field(const stored_run *self);

#endif
