/* The one kind of work there is: a table of rollouts.
 *
 * Each row is a candidate: the start state, perhaps with values of its own, advanced `lead_steps`
 * on noise of its own. Each column is a future run from every candidate, and a cell is the sum of
 * that future's scores. A cell depends on its row and column alone, so any rectangle of the table
 * can run anywhere and give the same bits. */
#ifndef MODEL_TRIAL_H
#define MODEL_TRIAL_H

#include "model/cloud.h"
#include "model/recorder.h"
#include "model/simulator.h"

/* With the last, the start is a cloud, and each row a sample of it. */
enum { ROW_NO_VALUES = -1, ROW_WHOLE_STATE = -2, ROW_OF_CLOUD = -3 };

/* All 64-bit integers, so that it travels and is stored as it is. */
typedef struct {
  uint64_t key;
  int64_t lead_steps;
  /* 0: a future is scored after each step. Otherwise all futures have one length, which may be 0,
   * and are scored this many times, evenly spaced up to their end. */
  int64_t scores;
  int64_t shared_noise; /* whether a column's noise is the same in every row */
  int64_t row_field;    /* the field that row_values fill, or one of the above */
  /* The numbers of the first row and column, which name their noise. */
  int64_t first_row, first_column;
  /* Whether an exception in a stateful model only makes its cells NAN. It changes no finite cell,
   * so it is neither stored nor part of a trial's name, and comes last. */
  int64_t may_fail;
} trial_rule;

typedef struct {
  trial_rule rule;
  size_t rows, columns;
  const void *start;      /* a state; unused with ROW_WHOLE_STATE */
  const void *row_values; /* per row, a field, a state or a cloud_sample */
  const cloud_move *move; /* with ROW_OF_CLOUD, the one that led to the start; only on rank 0 */
  const int64_t *row_ids; /* if not NULL, each row's number in place of first_row */
  const int64_t *lengths; /* per column, in steps, never rising */

  /* Results. */
  double *sums; /* [column * sums_stride + row] */
  size_t sums_stride;
  void *candidates; /* if not NULL, each row's state after the lead */
  bool drew;        /* whether any future drew random numbers */
  /* The engine's, for one cell after another, with the cells a column at a time: the outputs that
   * the algorithm asks for, or NAN, and a fit's residuals. Each is NULL if no cell had any. */
  const double *outputs, *residuals;
  bool wants_residuals;
  size_t residual_count;

  const char *row_noun, *column_noun; /* for messages: "mutant" and "future", say */
} trial;

/* Trials that run side by side. The algorithm owns them and all that they point to. */
typedef struct {
  trial *trials;
  size_t count;
} trial_round;

typedef struct {
  size_t row, rows, column, columns;
} rectangle;

typedef struct {
  size_t trial;
  rectangle part;
} round_part;

static inline int64_t trial_scores_in(const trial *self, size_t column) {
  return self->rule.scores ? self->rule.scores : self->lengths[column];
}

/* Cost is steps plus scores. This is one cell's, without the lead. */
static inline int64_t trial_cell_cost(const trial *self, size_t column) {
  return self->lengths[column] + trial_scores_in(self, column);
}

/* The cost of a column's cell with its lead, which no number of ranks makes shorter. */
static inline double trial_longest_cell(const trial *self, size_t column) {
  return (double)(self->rule.lead_steps + (self->columns ? trial_cell_cost(self, column) : 0));
}

/* Without a lead each cell stands alone, and is one evaluation of its row. */
static inline bool trial_is_evaluations(const trial *self) {
  return !self->rule.lead_steps && self->columns;
}

/* Whether the system gets each future's noise as one list: see shared_futures.h. */
static inline bool trial_lists_noise(const trial *self, const simulator *system) {
  return system->step_normals && system->table.advance && self->rule.shared_noise &&
         !self->rule.scores;
}

/* Whether two scores of one point differ by no more than the round-off of a long sum, whose order
 * threads may change: in doubles, or in floats if both could be one. */
bool scores_agree(double a, double b);

static inline bool outputs_agree(double a, double b) {
  return scores_agree(a, b) || (isnan(a) && isnan(b));
}

static inline size_t trial_row_bytes(const trial *self, const simulator *system) {
  if (self->rule.row_field == ROW_NO_VALUES)
    return 0;
  if (self->rule.row_field == ROW_OF_CLOUD)
    return sizeof(cloud_sample);
  return self->rule.row_field == ROW_WHOLE_STATE ? system->state_bytes
                                                 : system->fields[self->rule.row_field].bytes;
}

/* A view of part of a trial. Only parts that begin at column 0 write candidates. Rank 0 takes
 * several for each piece, and needs little of each, so this is inline. */
static inline trial trial_part(const trial *self, const simulator *system, rectangle part) {
  trial view = *self;
  view.rows = part.rows;
  view.columns = part.columns;
  view.rule.first_row += (int64_t)part.row;
  view.rule.first_column += (int64_t)part.column;
  if (self->row_values)
    view.row_values = (const char *)self->row_values + part.row * trial_row_bytes(self, system);
  if (self->row_ids)
    view.row_ids += part.row;
  if (self->columns) {
    view.lengths += part.column;
    view.sums += part.column * self->sums_stride + part.row;
  }
  view.candidates = self->candidates && !part.column
                        ? (char *)self->candidates + part.row * system->state_bytes
                        : NULL;
  return view;
}

int64_t trial_cost(const trial *self);
int64_t round_cost(const trial_round *round);
size_t trial_start_bytes(const trial *self, const simulator *system);
/* A field of a row, before its lead. Only the second serves the rows of a cloud. */
const void *trial_row_field(const trial *self, const simulator *system, size_t row, int index);
void trial_copy_field(const trial *self, const simulator *system, size_t row, int index, void *to);
bool trial_run(trial *self, const simulator *system, error *err);
/* The same, doing what `record` wants and leaving there what it finds. */
bool trial_record(trial *self, const simulator *system, recorder *record, error *err);
/* The system's report on a state, if it makes one. The figures are the outputs of one cell. */
bool state_report(const simulator *system, uint64_t key, const void *state, recorder *figures,
                  error *err);

#endif
