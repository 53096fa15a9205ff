/* What a state inherits besides the system's own fields: the parameters that DSML mutates, with
 * their schedule along its line of descent, its progress, and the name of an opaque state. These
 * are fields of the group "lineage", so whatever copies or saves a state carries them along. */
#ifndef MODEL_LINEAGE_H
#define MODEL_LINEAGE_H

#include "model/simulator.h"

#define LINEAGE_GROUP "lineage/"
#define NAME_FIELD LINEAGE_GROUP "name"

/* A row of the schedule is a step, and the values that held from it on. Spare rows are NAN. */
enum { SCHEDULE_ROWS = 64 };

/* The progress field: what the next step is told, what each step adds, and the budget that this
 * pace was set for. */
enum { PROGRESS_NOW, PROGRESS_PACE, PROGRESS_BUDGET, PROGRESS_VALUES };

/* After setup, adds the fields. Bad values are left in `job`. */
void lineage_declare(simulator *system, options *job);
/* Whether it may add one of this name. */
bool lineage_is_field(const char *name);
/* The values that a number may take, within what its field can hold. */
struct axis lineage_axis(const simulator *system, size_t index);
/* The nearest of them. */
double lineage_nearest(const simulator *system, size_t index, double value);
/* For a starting state whose own fields are filled. */
void lineage_begin(const simulator *system, uint64_t key, void *state);
/* Writes each parameter to the field of its name, in states that are laid out in lanes. */
void lineage_impose(const simulator *system, void *const *fields, size_t stride, size_t lanes);
/* Completes `child`, which is `parent` after so many steps with its own values and this noise. */
void lineage_extend(const simulator *system, const void *parent, uint64_t key, int64_t steps,
                    void *child);

/* Sets a line's progress to reach 1 after so many more steps. */
void lineage_pace(const simulator *system, void *state, double steps_left, double budget);

/* How many of a state's steps it has taken with the values that it now has. */
int64_t lineage_steps_at_values(const simulator *system, const void *state);

static inline bool lineage_is_fixed(const simulator *system, size_t index) {
  return system->lineage.is_fixed && system->lineage.is_fixed[index];
}

/* Whether every line has the start's value. */
static inline bool lineage_is_held(const simulator *system, size_t index) {
  return parameter_is_held(&system->parameters.items[index]) ||
         (system->lineage.starts_built && lineage_is_fixed(system, index));
}

static inline double *state_parameters(const simulator *system, const void *state) {
  return (double *)((char *)state + system->fields[system->lineage.parameters].offset);
}

static inline int64_t state_steps(const simulator *system, const void *state) {
  return *(const int64_t *)((const char *)state + system->fields[system->lineage.steps].offset);
}

static inline uint64_t *state_name(const simulator *system, const void *state) {
  return (uint64_t *)((char *)state + system->fields[system->lineage.name].offset);
}

#endif
