/* The scores of the points that have been tried, while there is no sign of noise. It stands between
 * a generation's trial and the ranks, which get only the rows that are new. */
#ifndef OPTIMISE_MEMO_H
#define OPTIMISE_MEMO_H

#include "optimise/point_set.h"
#include "optimise/population.h"

typedef struct {
  const cns_settings *settings;
  point_set known;
  double *sums;    /* of one rollout, per known point */
  double *outputs; /* the same, for those that are constrained */
  size_t room;
  int64_t stale;  /* rounds in a row without a new point */
  int64_t cursor; /* into the list of a finite space: all before it is known or not feasible */
  double imported_loss; /* the best of start.evaluations, or NAN */

  /* Of the round that was asked for. */
  point_set fresh;
  trial trial;
  size_t *sources; /* per row of the whole trial, the row that scores it, or NO_POINT */
  int64_t *row_ids, next_cursor;
  char *values;
  double *cells, *whole_outputs;
} memo;

double memo_bytes(const cns_settings *settings);
void memo_create(memo *self, const cns_settings *settings);
void memo_destroy(memo *self);
void memo_bind(memo *self, archive *store);

/* When it is full, the older half goes. `outputs` is NULL if there were none. */
void memo_add(memo *self, uint64_t digest, double sum, const double *outputs);
void memo_forget_failures(memo *self);

/* The new rows of a trial. With twins, its last row runs as well if that point is new. */
trial *memo_filter(memo *self, const trial *whole, bool has_twins);
/* Once those have run, fills in all of the whole trial. */
void memo_complete(memo *self, trial *whole);

/* The same two steps for a generation that was scored in another way. `is_new` is whether it had a
 * new point. */
bool memo_find(const memo *self, uint64_t digest, double *sum, double *outputs);
void memo_end_round(memo *self, bool is_new);

/* Whether the search has kept to known points for so long that the next generation should be made
 * of others, in place of a draw. */
bool memo_wants_listing(const memo *self);
void memo_list_unknown(memo *self, population *samples, size_t count);
/* STOP_NONE while the search may still find a new point. */
stop_reason memo_ending(const memo *self);

#endif
