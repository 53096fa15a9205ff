/* Where a system is called: states laid out in lanes, their noise, and the dsml_call over them. */
#ifndef MODEL_WORKSPACE_H
#define MODEL_WORKSPACE_H

#include "base/noise.h"
#include "model/guard.h"
#include "model/recorder.h"
#include "model/simulator.h"

/* The states of up to `capacity` trajectories. With a stride of 1 it is a plain state. */
typedef struct {
  char *bytes;
  void **fields;
} lane_states;

typedef enum { OUTPUTS_IGNORED, OUTPUTS_OF_SCORES, OUTPUTS_OF_REPORT } output_use;

typedef struct workspace {
  dsml_call call; /* first, so that a callback can find the rest */
  const simulator *system;
  size_t capacity, stride;
  lane_states candidates, futures;
  lane_states borrowed; /* a plain state of the caller's */
  noise noise;
  size_t streams; /* live ones */
  double *scores, *sums;
  error *failure; /* where the running call's message goes */
  bool has_message;

  /* While a trial or a report runs. The lanes are so many rows of one column after another. */
  recorder *record;
  size_t first_cell, rows;
  bool may_fail;      /* as in the trial's rule */
  output_use outputs; /* of the running call */
  bool has_reported;  /* whether it has called `metric` */
  /* A system whose lanes run one by one may time each, and leave the rest out after `slice`
   * seconds. */
  double slice;
  size_t timed_lanes;
} workspace;

/* For bridges, which tell more of a call than a plug-in can. */
static inline workspace *workspace_of(dsml_call *call) {
  return (workspace *)call;
}

static inline size_t workspace_cell(const workspace *self, size_t lane) {
  return self->first_cell + lane / self->rows * self->record->found.stride + lane % self->rows;
}

/* A further output of one lane's score. */
void workspace_output(workspace *self, size_t lane, const char *name, double value);
void workspace_array(workspace *self, size_t lane, const char *name, const double *values,
                     size_t count);
/* The residuals of one lane's score, `stride` apart. Returns the sum of their squares. */
double workspace_residuals(workspace *self, size_t lane, const double *values, size_t count,
                           size_t stride);

double workspace_bytes(const simulator *system);
workspace *workspace_create(const simulator *system);
void workspace_destroy(workspace *self);

/* They are made when first needed, which for an objective may be never. */
lane_states *workspace_futures(workspace *self);
/* With a stride of 1, lets calls work on a state where it is. */
lane_states *lanes_borrow(workspace *self, void *state);
/* Puts the same plain state in the first `lanes` lanes. */
void lanes_fill(const workspace *self, lane_states *to, size_t lanes, const void *state);
/* Sets one field of the first `lanes` lanes, from plain arrays `spacing` bytes apart. */
void lanes_set_field(const workspace *self, lane_states *to, size_t lanes, size_t index,
                     const void *values, size_t spacing);
/* Copies the first `lanes` lanes out as plain states. */
void lanes_extract(const workspace *self, const lane_states *from, size_t lanes, void *states);
/* Lays `copies` copies of the first `lanes` lanes side by side. */
void lanes_repeat(const workspace *self, const lane_states *from, size_t lanes, size_t copies,
                  lane_states *to);

/* Aims calls at `streams` groups of `group` lanes, whose keys are in noise.keys. */
void workspace_begin(workspace *self, const lane_states *states, size_t streams, size_t group);
/* Leaves out the streams from `streams` on. */
void workspace_shrink(workspace *self, size_t streams);
/* If `scored`, adds the score after each step to sums. */
bool workspace_advance(workspace *self, int64_t steps, bool scored, error *err);
/* The same, scored and in one call, for the futures' lanes from `first` on, which all have these
 * normals. */
bool workspace_advance_on(workspace *self, size_t first, const double *normals, int64_t steps,
                          error *err);
/* For a bridge that has `hold`. */
bool workspace_hold(workspace *self, bool holding, error *err);
/* For an opaque state. */
bool workspace_transfer(workspace *self, state_transfer *move, const char *what, const char *path,
                        error *err);
/* Adds the score to sums. */
bool workspace_score(workspace *self, error *err);

/* Calls on one plain state. The last two do nothing where the system lacks the callback. */
bool simulator_call(const simulator *system, int (*callback)(dsml_call *), call_kind kind,
                    const char *name, uint64_t key, const void *state, error *err);
bool simulator_init(const simulator *self, uint64_t key, void *state, error *err);
bool simulator_feasible(const simulator *self, const void *state, bool *feasible, error *err);
/* What feasible or log_prior, by `kind`, says of a state with each of `count` values of its first
 * field. */
bool simulator_consult(const simulator *self, call_kind kind, const void *state, const void *rows,
                       size_t count, double *said, error *err);

#endif
