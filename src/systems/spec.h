/* All that another process needs to set up a job's system, as one block of bytes. */
#ifndef SYSTEMS_SPEC_H
#define SYSTEMS_SPEC_H

#include "model/simulator.h"

/* The job's folder, the output folder, the system's resolved options, the folder of its opaque
 * states, and a letter for each of the algorithm's needs. Each ends in a NUL. */
typedef struct {
  char *bytes;
  size_t size;
} model_spec;

model_spec spec_of(const options *job, const char *output_folder, const simulator *system);
bool spec_equals(const model_spec *a, const model_spec *b);

typedef struct {
  model_spec spec;
  setting_list given;
  options options;
  memory_budget memory;
  simulator *system;
  char *fingerprint; /* NULL until it is needed */
} loaded_system;

/* NULL on failure. */
loaded_system *spec_load(const model_spec *self, error *err);
void loaded_system_close(loaded_system *self);

#endif
