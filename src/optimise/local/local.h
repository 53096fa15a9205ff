/* The local model, as a proposer: when and where descents begin, and their probes as points of the
 * search space. They move the real parameters, and hold any others. The first begins at the start.
 * Later ones finish what the sampling has found, or try other places while the loss proves smooth.
 */
#ifndef OPTIMISE_LOCAL_LOCAL_H
#define OPTIMISE_LOCAL_LOCAL_H

#include "optimise/local/descent.h"
#include "optimise/proposer.h"
#include "optimise/restarts.h"

typedef struct {
  evaluator *known;
  const restarts *plans;
  const distribution *sampling;
  size_t *reals; /* which of the numbers it moves */
  descent descent;
  void *origin; /* of the latest descent, as the field holds it */

  int64_t begun, converged; /* descents */
  int64_t elsewhere;        /* those that have ended at another loss than the first did */
  int64_t spent;            /* evaluations in all of them */
  int64_t spent_finishing;  /* and in those that began at the record */
  int64_t from_record;      /* whether the latest did */
  int64_t is_record_final;  /* whether one has converged at `record` */
  double record, sampled;   /* the best loss and the samples so far, when the latest ended */
  double first_loss, first_minimum; /* where the first began and ended */
} local_search;

extern const proposer local_proposer;

double local_bytes(const search_settings *settings);
void local_create(local_search *self, evaluator *known, const restarts *plans,
                  const distribution *sampling);

/* The rest may be asked of one that is zeroed. Differences mean nothing under noise. */
static inline bool local_is_descending(const local_search *self) {
  return self->descent.stage != DESCENT_IDLE && !self->known->answer.noisy;
}

/* Begins a descent if one is due. */
void local_consider(local_search *self);
/* Whether a fit that stopped now would lack the slopes at its answer. */
bool local_awaits_slopes(const local_search *self);
/* Whether the sampling has narrowed, and not beaten a minimum that a descent has found. */
bool local_supersedes_search(const local_search *self);
/* Whether the loss has shown one minimum alone, so that a surrogate would only cost time. */
bool local_suffices(const local_search *self);

#endif
