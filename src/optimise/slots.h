/* The tasks in flight when CNS goes by arrival. A task scores one row of values, or two, over some
 * rollouts. Its slot runs those cells one after another, so an arrival is always one cell. */
#ifndef OPTIMISE_SLOTS_H
#define OPTIMISE_SLOTS_H

#include "optimise/settings.h"

/* A slot waits for another that has the same point. */
enum { SLOT_IDLE, SLOT_RUNNING, SLOT_WAITING, SLOT_DONE, SLOT_STATES };
/* Twins are a sample that is scored twice. A point, unlike a sample, was not drawn. */
enum { TASK_SAMPLE, TASK_TWINS, TASK_INFEASIBLE, TASK_POINT, TASK_DUEL, TASK_KINDS };

/* All 64-bit integers, so that it is stored as it is. */
typedef struct {
  int64_t state, kind;
  int64_t restarts, generation; /* the search's, when the task was set */
  int64_t rollouts, cells_done;
  uint64_t key, digest; /* of its noise, and of its first row */
} task;

typedef struct {
  const cns_settings *settings;
  size_t count, in_state[SLOT_STATES];
  task *tasks;
  double (*sums)[2]; /* over the even cells and the odd ones, which with two rows are the rows */
  double *points;    /* in search coordinates: the numbers, then the choices */
  char *values;      /* two rows each */
  double *outputs;   /* the constrained ones, summed as the scores are */
  int64_t *probes;   /* the number of the descent's probe that a point is, plus 1; else 0 */
  trial *trials;
  double *results;
} slot_table;

void slots_create(slot_table *self, const cns_settings *settings);
void slots_destroy(slot_table *self);
void slots_bind(slot_table *self, archive *store);

double *slot_point(const slot_table *self, size_t index);
void *slot_values(const slot_table *self, size_t index);
/* Also makes the slot's trial its next cell, or empty unless it is running. */
void slot_set_state(slot_table *self, size_t index, int state);
/* Ends a task whose rollouts are known to have this sum each. */
void slot_settle(slot_table *self, size_t index, double sum, const double *outputs);
/* Takes in the result of a running slot's trial. True if that ends the task. */
bool slot_take_cell(slot_table *self, size_t index);
/* The first in a state, and with this digest unless that is NULL; NO_SLOT if there is none. */
size_t slots_find(const slot_table *self, int state, const uint64_t *digest);

/* Of a task that has ended: the mean sum of a rollout, over all cells or over half of them. */
double slot_mean(const slot_table *self, size_t index);
double slot_half_mean(const slot_table *self, size_t index, int half);
/* The same for the constrained outputs; a half of -1 is all cells. */
void slot_mean_outputs(const slot_table *self, size_t index, int half, double *outputs);

#endif
