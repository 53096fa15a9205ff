/* A system that has been set up: its callbacks, its model and the layout of its state. */
#ifndef MODEL_SIMULATOR_H
#define MODEL_SIMULATOR_H

#include "base/archive.h"
#include "base/budget.h"
#include "base/memory.h"
#include "base/options.h"
#include "model/bridge.h"
#include "space/objectives.h"
#include "space/parameters.h"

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

/* Of the fields that lineage.h describes. */
typedef struct {
  bool has_parameters;
  /* A bridge may set these two: whether a step is told its line's progress, and per parameter
   * whether a line is built with it, and so can never change it. */
  bool has_progress, *is_fixed;
  bool starts_built;                               /* whether the start is another run's answer */
  int progress, parameters, steps, schedule, name; /* indices */
  int *targets;                                    /* per parameter, the field of its name or -1 */
  size_t offset;                                   /* of those that stay out of the lanes */
} lineage_layout;

/* What an algorithm asks of a system, which must be known before that is set up. */
typedef struct {
  bool inherited_parameters; /* that each state carry its own values of [parameters] */
  bool observations; /* that what the job leaves open become fields, to be filled from data */
} system_needs;

enum { MOST_STEP_NORMALS = 512 };

typedef struct simulator {
  dsml_system table;    /* entries that an older plug-in lacks are NULL */
  const bridge *bridge; /* NULL for a model in this process */
  void *model;
  dsml_sense sense;
  bool has_residuals;
  bool takes_rng;  /* whether it is known beforehand that a score may draw random numbers */
  bool is_network; /* whether its one field holds the weights of a torch module */
  bool is_policy;  /* an agent in an environment, whose search has defaults of its own */
  size_t lanes;    /* 0 for a system that takes plain arrays */
  size_t batch;    /* the trajectories that end together, because one call computes them at once */
  size_t scratch_bytes;
  int64_t max_steps;
  size_t step_normals;
  double hang_limit;
  field *fields;
  size_t field_count, state_bytes;
  size_t lane_fields;  /* the first so many are what calls see */
  const field *totals; /* NULL if it has none */
  lineage_layout lineage;
  system_needs needs;
  const opaque_calls *opaque; /* NULL unless its state is */
  const char *states_folder;  /* where opaque states are stored */
  parameter_list parameters;
  objective_list objectives;
  void **blocks; /* what setup allocated */
  size_t block_count;
  struct workspace *workspace;
} simulator;

typedef struct {
  options *job; /* must outlive the simulator */
  const char *output_folder;
  memory_budget *memory;
  bool describe_only; /* declare options and fields, and run nothing */
  const char *states_folder;
  system_needs needs;
} simulator_request;

static inline double hang_limit_of(options *job) {
  return options_duration(job, "run.hang_limit", NULL,
                          "the time that one call of the system may take");
}

/* Returns its index. It has no help yet. */
int simulator_add_field(simulator *self, const char *name, dsml_type type, int rank,
                        const size_t *shape);
/* The field's index, or -1. */
int simulator_field(const simulator *self, const char *name);
/* Of what a run reports as its score: "reward" or "loss", or with objectives "hypervolume". */
const char *simulator_score_name(const simulator *self);
/* The same for messages about one evaluation. */
const char *simulator_score_noun(const simulator *self);
/* Multiplies a score into one that is better when higher. */
static inline double simulator_sign(const simulator *self) {
  return self->sense == DSML_LOSS ? -1 : 1;
}

/* Whether the output "cost" is what an evaluation has cost, and no objective of that name. */
bool simulator_reports_cost(const simulator *self);

static inline bool simulator_keeps_folders(const simulator *self) {
  return self->bridge && self->bridge->keeps_folders;
}

static inline bool simulator_has_lineage(const simulator *self) {
  return self->lane_fields < self->field_count;
}

/* A zeroed state, for the caller to free. */
void *state_create(const simulator *self);
/* Binds each field as GROUP/FIELD. */
void state_bind(const simulator *self, archive *store, const char *group, void *state);
/* The same for states that follow one another, which become the first axis. */
void states_bind(const simulator *self, archive *store, const char *group, void *states,
                 size_t count);

#endif
