#include "bayes/posterior/tempering.h"

#include "bayes/posterior/gaussian_fit.h"
#include "bayes/posterior/mixture_fit.h"
#include "bayes/posterior/refit.h"
#include "numerics/algebra.h"

#include <stdlib.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmark's problems. These are the
 * deviations of the log weights that a quadratic may leave: in a leap, and at the posterior. */
static const double misfit_of_leap = 1, misfit_at_end = 0.3;
/* A temperature is held while its effective points are one of these shares: of the particles, or of
 * the least stage. */
static const double held_particles = 0.25, held_stage = 0.3;
/* A quadratic does not see what is impossible, so at the posterior it must have been this
 * efficient. */
static const double least_for_leap = 0.4;
static const double held_leap = 0.5; /* of that, after a leap to the modes */
enum { LEAST_STAGE = 250, POINTS_TO_FIT = 3000 };

size_t tempering_least_size(size_t dimension) {
  return larger(LEAST_STAGE, 2 * quadratic_terms(dimension));
}

void tempering_bind(tempering *self, archive *store) {
  ARCHIVE_MEMBERS(store, "posterior/draws/tempering", MEMBER(self, reached), MEMBER(self, aim),
                  MEMBER(self, misses), MEMBER(self, mark), MEMBER(self, count_at_mark),
                  MEMBER(self, has_leapt), MEMBER(self, on_trial));
}

void tempering_leap(tempering *self, int64_t stages, int64_t evaluations) {
  *self = (tempering){1, 1, 0, 1, (double)evaluations, true, stages};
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

void tempering_advance(tempering *self, const posterior_settings *settings, const draws *scored,
                       int64_t evaluations) {
  double *weights = allocate(scored->count, sizeof *weights), wanted = (double)settings->particles;
  double least = fmin(held_particles * wanted,
                      held_stage * (double)tempering_least_size(scored->prior->dimension));
  if (self->on_trial && draws_weigh(scored, 1, weights) >= held_leap * least)
    self->on_trial = 0;
  else if (self->on_trial && !--self->on_trial)
    *self = (tempering){.count_at_mark = (double)evaluations};
  if (self->has_leapt) {
    free(weights);
    return;
  }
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
    self->count_at_mark = (double)evaluations;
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
  size_t needed = 4 * (all.dimension + 1);
  draws_weigh_evenly(scored, temperature, needed, all.weights);
  draws_weigh_evenly(scored, temperature * 0.5, needed, all.losses);
  for (size_t i = 0; i < all.count; i++) {
    all.weights[i] += cooler_share * (all.losses[i] - all.weights[i]);
    all.losses[i] = scored->items[i].loss;
  }
  cloud thinned = cloud_thin(&all, most);
  free(all.weights);
  return thinned;
}

/* The quadratic's leap knows no prior but a normal one and a box. */
static bool is_plain(const prior *before) {
  bool plain = !before->system->table.log_prior;
  for (size_t j = 0; j < before->dimension; j++)
    plain &= before->unknowns[j].marginal.family <= PRIOR_UNIFORM;
  return plain;
}

/* Where the prior rules out nearly all of its parameters' own draws, its examples stand in. */
static cloud cloud_of_examples(const prior *before) {
  cloud all = {before->dimension, before->example_count, before->examples,
               allocate(before->example_count, sizeof(double))};
  for (size_t i = 0; i < all.count; i++)
    all.weights[i] = 1;
  cloud copy = cloud_thin(&all, all.count);
  free(all.weights);
  return copy;
}

size_t tempering_propose(tempering *self, const posterior_settings *settings, const draws *scored,
                         const mode_list *modes, charted_proposal *into) {
  const prior *before = scored->prior;
  bool has_begun = scored->components.count || self->reached > 0 || !before->example_count;
  cloud points =
      has_begun ? cloud_at(scored, self->reached, larger(POINTS_TO_FIT, 4 * settings->particles))
                : cloud_of_examples(before);
  double allowed = (self->reached < 1 ? misfit_of_leap : misfit_at_end) * pow(0.5, self->misses);
  double aim = settings->leaps && has_begun &&
                       (self->reached < 1 || draws_last_efficiency(scored) > least_for_leap) &&
                       is_plain(before)
                   ? gaussian_leap(&points, before, self->reached, allowed, &into->mixture)
                   : 0;
  bool leaps = aim > 0;
  self->aim = leaps ? aim : self->reached;
  if (!leaps)
    chart_turn(into->chart, &points);
  if (!leaps && modes->table.count <= 1) {
    fit_straightened(&points, NULL, into);
  } else if (!leaps) {
    chart_place_all(into->chart, &points);
    mixture_fit(&points, &into->mixture);
  }
  if (modes->table.count > 1)
    modes_propose(modes, into->chart, SHARE_OF_MODES, &into->mixture);
  cloud_destroy(&points);
  return leaps ? tempering_least_size(before->dimension) : 2 * settings->particles;
}
