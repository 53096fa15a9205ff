#include "bayes/posterior/tempering.h"

#include "bayes/posterior/gaussian_fit.h"
#include "bayes/posterior/mixture_fit.h"
#include "numerics/algebra.h"

#include <stdlib.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmark's problems. These are the
 * deviations of the log weights that a quadratic may leave: in a leap, and at the posterior. */
static const double misfit_of_leap = 1, misfit_at_end = 0.3;
/* A temperature is held while its effective points are one of these shares: of the particles, or of
 * the least stage. */
static const double held_particles = 0.25, held_stage = 0.3;
enum { LEAST_STAGE = 250, POINTS_TO_FIT = 3000 };

size_t tempering_least_size(size_t dimension) {
  return larger(LEAST_STAGE, 2 * quadratic_terms(dimension));
}

/* The highest temperature between two at which so many points are effective, or else the lower. */
static double bisect(const draws *scored, double low, double high, double wanted, double *weights) {
  if (draws_weigh(scored, high, weights) >= wanted)
    return high;
  const double close_enough = 1.01, coldest = 1e-300;
  while (high > close_enough * fmax(low, coldest)) {
    double middle = sqrt(fmax(low, coldest)) * sqrt(high);
    *(draws_weigh(scored, middle, weights) >= wanted ? &low : &high) = middle;
  }
  return low;
}

void tempering_advance(tempering *self, const tempering_settings *settings, const draws *scored) {
  double *weights = allocate(scored->count, sizeof *weights), wanted = (double)settings->particles;
  double least = fmin(held_particles * wanted,
                      held_stage * (double)tempering_least_size(scored->prior->dimension));
  if (self->aim > self->reached && draws_weigh(scored, self->aim, weights) >= least)
    self->reached = self->aim;
  self->misses += self->aim > self->reached;
  /* A heavy point may show that the proposals have missed something. */
  double effective = draws_weigh(scored, self->reached, weights);
  if (effective < least)
    self->reached = bisect(scored, 0, self->reached, least, weights);
  else if (effective > wanted)
    self->reached = bisect(scored, self->reached, 1, wanted, weights);
  if (self->reached > 2 * self->mark) {
    self->mark = self->reached;
    self->count_at_mark = (double)scored->count;
  }
  free(weights);
}

/* A share of the weight is at half of the temperature, so that a fit reaches out into the tails,
 * and keeps hold of a small mode. */
static cloud cloud_at(const draws *scored, double temperature, size_t most) {
  const double cooler_share = 0.3;
  cloud all = {scored->prior->dimension, scored->count, scored->points,
               allocate(2 * scored->count, sizeof(double))};
  all.losses = all.weights + all.count;
  draws_weigh(scored, temperature, all.weights);
  draws_weigh(scored, temperature * 0.5, all.losses);
  for (size_t i = 0; i < all.count; i++) {
    all.weights[i] += cooler_share * (all.losses[i] - all.weights[i]);
    all.losses[i] = scored->items[i].loss;
  }
  cloud thinned = cloud_thin(&all, most);
  free(all.weights);
  return thinned;
}

size_t tempering_propose(tempering *self, const tempering_settings *settings, const draws *scored,
                         proposal *into) {
  size_t d = scored->prior->dimension;
  cloud points = cloud_at(scored, self->reached, larger(POINTS_TO_FIT, 4 * settings->particles));
  double allowed = (self->reached < 1 ? misfit_of_leap : misfit_at_end) * pow(0.5, self->misses);
  double aim =
      settings->leaps ? gaussian_leap(&points, scored->prior, self->reached, allowed, into) : 0;
  bool leaps = aim > 0;
  self->aim = leaps ? aim : self->reached;
  if (!leaps)
    mixture_fit(&points, into);
  cloud_destroy(&points);
  return leaps ? tempering_least_size(d) : 2 * settings->particles;
}
