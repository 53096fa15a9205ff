/* The local model, as a proposer: when and where descents begin, and which kind takes them on. The
 * first begins at the start. Later ones finish what the sampling has found, or try other places
 * while the loss proves smooth.
 *
 * A descent surveys each number's scale, and goes on within a trust region. Differences take over
 * where they need fewer evaluations: on a smooth loss of many numbers, in a narrow job. */
#ifndef OPTIMISE_LOCAL_LOCAL_H
#define OPTIMISE_LOCAL_LOCAL_H

#include "optimise/local/differences.h"
#include "optimise/local/trust.h"
#include "optimise/proposer.h"
#include "optimise/restarts.h"

typedef struct {
  evaluator *known;
  const restarts *plans;
  const distribution *sampling;
  trust_descent trust; /* if the job fits models */
  difference_descent differences;
  size_t width; /* the probes that it may list at a time */

  int64_t begun, converged; /* descents */
  int64_t elsewhere;        /* those that have ended at another loss than the first did */
  int64_t spent;            /* evaluations in all of them */
  int64_t spent_finishing;  /* and in those that began at the record */
  int64_t from_record;      /* whether the latest did */
  int64_t is_abandoned;     /* whether it only waits for the probes that are under way */
  int64_t
      is_checked; /* whether its minimum has passed a check, or as a fit's is about to have one */
  int64_t is_record_final; /* whether one has converged at `record` */
  double record, sampled;  /* the best loss and the samples so far, when the latest ended */
  double first_loss, first_minimum; /* where the first began and ended */
} local_search;

extern const proposer local_proposer;

double local_bytes(const search_settings *settings);
void local_create(local_search *self, evaluator *known, const restarts *plans,
                  const distribution *sampling);

/* The rest may be asked of one that is zeroed. Differences mean nothing under noise. */
static inline bool local_takes_differences(const local_search *self) {
  return self->differences.descent.stage != DESCENT_IDLE && !self->known->answer.noisy;
}

static inline bool local_is_descending(const local_search *self) {
  return self->trust.stage != TRUST_IDLE || local_takes_differences(self);
}

/* Begins a descent if one is due. */
void local_consider(local_search *self);
/* Begins one at the answer, as wide as the sampling. */
void local_begin(local_search *self);
/* Begins one close around an answer that the global model has found, unless one has ended there. */
void local_finish(local_search *self);
/* Ends the descent as soon as none of its probes is under way. */
void local_abandon(local_search *self);
/* Whether the answer is from a descent that did not converge. */
bool local_is_stuck_at_answer(const local_search *self);
/* Whether the sampling has narrowed, and not beaten a minimum that a descent has found. */
bool local_supersedes_search(const local_search *self);
/* Whether the loss has shown one minimum alone, so that a surrogate would only cost time. */
bool local_suffices(const local_search *self);

#endif
