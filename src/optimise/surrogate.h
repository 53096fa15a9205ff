/* Saving evaluations with a quadratic model, after Hansen's lq-CMA-ES (2019). A generation takes
 * several rounds. Each scores the samples that the model likes best, and once the model ranks the
 * latest scores well, it ranks the whole generation. The model's own minimum is tried too. */
#ifndef OPTIMISE_SURROGATE_H
#define OPTIMISE_SURROGATE_H

#include "optimise/population.h"
#include "optimise/quadratic.h"

typedef struct {
  const cns_settings *settings;
  quadratic model;
  int64_t rest; /* generations before the model's minimum is tried again */
  int64_t misses,
      idle; /* generations: in a row that it saved nothing, and until it is used again */
  /* The generation under way, if `count` is not 0. */
  int64_t count, key;
  double *losses; /* per sample and for the spare; NAN until scored */
} surrogate;

void surrogate_create(surrogate *self, const cns_settings *settings);
void surrogate_destroy(surrogate *self);
void surrogate_bind(surrogate *self, archive *store, size_t samples);

/* Every round of a generation draws the same samples. */
static inline uint64_t surrogate_key(const surrogate *self, uint64_t round_key) {
  return self->count ? (uint64_t)self->key : round_key;
}

/* Gives the model the listed samples' losses, without fitting it. Returns how many it took. */
size_t surrogate_add(surrogate *self, const population *scored);
/* After each generation. A model that keeps saving nothing is left alone for ever longer. */
void surrogate_account(surrogate *self, bool has_saved);
/* Takes in a generation that was scored without it. */
void surrogate_watch(surrogate *self, const population *scored);

/* Narrows the listed samples to those that this round scores. */
void surrogate_choose(const surrogate *self, const distribution *source, population *drawn);
/* Takes a round's losses. If that ends the generation, lists all that it scored and returns true.
 */
bool surrogate_take(surrogate *self, uint64_t key, population *scored);
/* Puts the model's losses in place of a generation's, unless every sample was scored. */
void surrogate_complete(const surrogate *self, population *scored);

#endif
