/* When and where descents begin, and their probes as points of the search space. They move the real
 * parameters, and hold any others. The first begins at the start. Later ones finish what the
 * sampling has found, or try other places for as long as the loss proves smooth. */
#ifndef OPTIMISE_DESCENTS_H
#define OPTIMISE_DESCENTS_H

#include "optimise/descent.h"
#include "optimise/restarts.h"
#include "optimise/standard_errors.h"

/* All doubles, so that it is stored as it is. */
typedef struct {
  double count, probes;
  double converged;                 /* how many did */
  double record;                    /* of the whole search, when the last one ended */
  double from_record;               /* whether the last one began there */
  double finishing;                 /* the probes of those that did */
  double is_record_final;           /* whether a descent has converged at that record */
  double sampled;                   /* the sampling's evaluations, when the last one ended */
  double first_loss, first_minimum; /* where the first one began and ended */
  double others;                    /* how many have ended at another loss than that */
} descent_tally;

/* Zeroed, there are none. */
typedef struct {
  const cns_settings *settings;
  descent descent;
  descent_tally so_far;
  size_t *reals;  /* which of the numbers it moves */
  double *origin; /* in search coordinates: the numbers, then the choices */
  standard_errors errors;
} descents;

double descents_bytes(const cns_settings *settings);
void descents_create(descents *self, const cns_settings *settings);
void descents_destroy(descents *self);
void descents_bind(descents *self, archive *store);

static inline bool descents_are_under_way(const descents *self) {
  return self->descent.now.stage != DESCENT_IDLE;
}

/* Begins one if it is due. */
void descents_consider(descents *self, const restarts *plans, const distribution *source,
                       uint64_t key);
/* Whether the search under way has narrowed, and not beaten a minimum that a descent has found. */
bool descents_supersede(const descents *self, const restarts *plans, const distribution *source);
/* Whether the loss has shown one minimum alone, so that a surrogate would only cost time.
 */
bool descents_suffice(const descents *self, const restarts *plans, const distribution *source);
/* For good: differences mean nothing under noise. */
void descents_abandon(descents *self);

/* Writes a probe into a sample of the population. */
void descents_write(const descents *self, size_t probe, population *samples, size_t sample);
/* `outputs` are those that are constrained. */
void descents_tell(descents *self, size_t probe, double loss, const double *outputs,
                   const double *residuals, size_t residual_count, const restarts *plans);

#endif
