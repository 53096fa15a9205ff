/* A quadratic model of the loss, which saves CNS evaluations in one of two ways.
 *
 * In a narrow job it screens a generation, over several rounds (lq-CMA-ES: Hansen, 2019). Each
 * scores the samples that the model likes best, and once the model ranks the latest scores well, it
 * ranks the whole generation. The model's own minimum is tried too.
 *
 * In a wide job every sample is scored, so that all ranks have work. If the model foresaw their
 * order, CNS then looks ahead: it takes further generations on the model alone (saACM-ES:
 * Loshchilov, Schoenauer and Sebag, 2012). */
#ifndef OPTIMISE_CNS_SURROGATE_H
#define OPTIMISE_CNS_SURROGATE_H

#include "optimise/cns/cns.h"
#include "optimise/cns/quadratic.h"

typedef struct {
  cns *search;
  quadratic model;
  int64_t misses; /* generations in a row in which it saved nothing */
  int64_t idle;   /* generations until it is used again */
  int64_t pause;  /* generations until its minimum is tried again */

  /* The generation that is being screened. Only its losses are saved, which are NAN until scored.
   */
  point_table drawn;
  int64_t drawn_in; /* -1 if it has to be drawn again */
  int64_t loss_count;
  double *losses;
} surrogate;

/* Its points are those of a screened generation. */
extern const proposer surrogate_proposer;

void surrogate_create(surrogate *self, cns *search);
/* For a new search. */
void surrogate_forget(surrogate *self);

static inline bool surrogate_screens(const surrogate *self) {
  return !self->idle && !self->search->known->settings->looks_ahead;
}

/* After CNS has learnt from a generation that was scored whole. */
search_progress surrogate_follow(surrogate *self);

#endif
