/* A system that has been set up: its callbacks, its model and the layout of its state. */
#ifndef MODEL_SIMULATOR_H
#define MODEL_SIMULATOR_H

#include "base/archive.h"
#include "base/budget.h"
#include "base/memory.h"
#include "base/options.h"
#include "model/bridge.h"
#include "model/parameters.h"

#include <dsml/system.h>

/* A state is one block of bytes, with each field a plain array at its offset. */
typedef struct {
  char *name, *help;
  dsml_type type;
  int rank;
  size_t shape[DSML_MAX_RANK];
  size_t count, offset, bytes;
} field;

/* Into the values of a float64 or float32 field. */
static inline void field_write_real(const field *part, void *values, size_t index, double value) {
  if (part->type == DSML_F32)
    ((float *)values)[index] = (float)value;
  else
    ((double *)values)[index] = value;
}

typedef struct simulator {
  dsml_system table;    /* entries that an older plug-in lacks are NULL */
  const bridge *bridge; /* NULL for a model in this process */
  void *model;
  dsml_sense sense;
  size_t lanes; /* 0 for a system that takes plain arrays */
  size_t batch; /* the trajectories that end together, because one call computes them at once */
  size_t scratch_bytes;
  int64_t max_steps;
  double hang_limit;
  field *fields;
  size_t field_count, state_bytes;
  parameter_list parameters;
  void **blocks; /* what setup allocated */
  size_t block_count;
  struct workspace *workspace;
} simulator;

typedef struct {
  options *job; /* must outlive the simulator */
  const char *output_folder;
  memory_budget *memory;
  bool describe_only; /* declare options and fields, and run nothing */
} simulator_request;

static inline double hang_limit_of(options *job) {
  return options_duration(job, "run.hang_limit", NULL,
                          "the time that one call of the system may take");
}

/* The field's index, or -1. */
int simulator_field(const simulator *self, const char *name);
/* "reward" or "loss". */
const char *simulator_score_name(const simulator *self);
/* Multiplies a score into one that is better when higher. */
static inline double simulator_sign(const simulator *self) {
  return self->sense == DSML_LOSS ? -1 : 1;
}

static inline bool simulator_keeps_folders(const simulator *self) {
  return self->bridge && self->bridge->keeps_folders;
}

/* A zeroed state, for the caller to free. */
void *state_create(const simulator *self);
/* Binds each field as GROUP/FIELD. */
void state_bind(const simulator *self, archive *store, const char *group, void *state);

#endif
