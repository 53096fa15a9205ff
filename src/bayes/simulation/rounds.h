/* Every simulation, in rounds, each with the focus that its points were drawn from. Points are in
 * the coordinates z of focus_to_prior. */
#ifndef BAYES_SIMULATION_ROUNDS_H
#define BAYES_SIMULATION_ROUNDS_H

#include "base/archive.h"
#include "bayes/simulation/gaussians.h"

enum { MOST_CLUSTERS = 6 };

/* All doubles, so that rounds are stored as a table. */
typedef struct {
  double end;      /* of its simulations, once it is whole */
  double tried;    /* draws so far, with those that the prior ruled out */
  double clusters; /* of its focus */
} round_record;

typedef struct {
  size_t dimension, width, count, round_count;
  double *points, *outputs; /* the latter are NAN where a simulation failed */
  round_record *rounds;
  double *focuses; /* room for MOST_CLUSTERS components each */
} simulations;

void simulations_destroy(simulations *self);
void simulations_bind(simulations *self, archive *store);

/* Its size is a multiple of `multiple`. */
void simulations_begin_round(simulations *self, const proposal *focus, size_t multiple);
/* `outputs` may be NULL, if all have failed. */
void simulations_add(simulations *self, const double *points, const double *outputs, size_t count,
                     int64_t tried);

/* A view. */
proposal simulations_focus(const simulations *self, size_t round);
/* What a round has so far. */
size_t simulations_in(const simulations *self, size_t round);
/* Of all rounds' draws together, each times their number. */
double simulations_log_density(const simulations *self, const double *point);

/* What the round under way still lacks. */
static inline size_t simulations_wanted(const simulations *self) {
  return (size_t)self->rounds[self->round_count - 1].end - self->count;
}

#endif
