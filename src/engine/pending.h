/* The round that a run waits for. Results are pure functions of their trial, so those that a record
 * holds under the trial's name need not be computed again. */
#ifndef ENGINE_PENDING_H
#define ENGINE_PENDING_H

#include "engine/job.h"
#include "model/record.h"

/* What scores have said of their own cost, in place of `scores`. */
typedef struct {
  int64_t scores;
  double cost;
} reported_cost;

/* Of a fit: the cell of a trial that stands best so far. There is none without residuals. */
typedef struct {
  size_t cell;
  double standing, *residuals;
} best_cell;

/* An output that the algorithm is not told, for each cell. */
typedef struct {
  char *name;
  double *values;
  bool is_array; /* for which a value then stands */
} further_output;

/* Each part is made when it is first needed, so a cheap round pays for none. */
typedef struct {
  uint64_t name;
  bool *recalled;                /* per cell */
  double *costs, *failure_lines; /* per cell, or NAN */
  double *outputs, *residuals;   /* as the trial has them */
  double *totals;                /* per cell, what it adds to each */
  bool *is_nonzero;              /* per residual, whether any cell's is */
  best_cell best;
  further_output *further; /* with objectives, in the order of their names */
  further_output *marks;   /* the same for witnesses, with one number for each array */
  size_t further_count, mark_count;
} pending_trial;

/* Where the scores of this start have had NaN among their residuals. */
typedef struct {
  bool any, differ;
  double values[NAN_FACTS];
} nan_places;

/* Zeroed, there is none. */
typedef struct {
  trial_round round;
  int64_t cost; /* steps plus scores */
  const job *job;
  int64_t number, generation;
  uint64_t salt; /* what else the results depend on */
  pending_trial *trials;
  round_part *missing;
  /* Of the run so far: the residuals that a score has, and any other count that one had. */
  int64_t residual_counts[2];
  nan_places nans;
} pending_round;

/* Before `round` is filled anew. */
void pending_clear(pending_round *self);
/* Once one trial has been. */
void pending_renew(pending_round *self, size_t index);

/* Takes in the details of a piece whose sums are already in its trial. */
void pending_take(pending_round *self, round_part piece, const cell_details *details);
/* The same piece, for the journal. */
void pending_record(pending_round *self, round_part piece, const cell_details *details,
                    double seconds, const char *host, byte_writer *to);
/* Takes in a record, if it is of this round. Returns its trial's index, or else NO_SLOT. */
size_t pending_recall(pending_round *self, const record *earlier);
/* What was not recalled; valid until the round is cleared. */
const round_part *pending_missing(pending_round *self, size_t *count);
/* Whether all of it was. Ask before pending_missing. */
bool pending_is_recalled(const pending_round *self);
/* These two are for one trial, or with NO_SLOT for all. The fewest lines of failure that a command
 * printed with a score; INT64_MAX without any score. */
int64_t pending_failure_lines(const pending_round *self, size_t index);
/* Takes the score from each cell with more. */
void pending_disbelieve(pending_round *self, size_t index, int64_t most_lines);
/* Summed in the order of the cells, whichever came first. */
void pending_add_costs(const pending_round *self, reported_cost *total);
void pending_add_cost_of(pending_round *self, size_t index, reported_cost *total);
/* The same, over the cells whose score is finite. */
void pending_add_totals(const pending_round *self, double *totals);

#endif
