/*   for each half of the draws: fit a mixture g to it, and draw from g
 *     solve for the mass m at which the other half and g's draws agree on how often one is taken
 * for the other, at odds of (count of the half) p / m to (count of g's draws) g */
#include "bayes/posterior/bridge_sampling.h"

#include "base/moments.h"
#include "base/pcg.h"
#include "bayes/posterior/mixture_fit.h"
#include "numerics/ranking.h"

#include <stdlib.h>

enum { FRESH = 8000, STEPS = 30 }; /* our own: the half's error is then the greater */

static bool log_odds(const hierarchy *self, const proposal *mixture, const double *z, size_t count,
                     double *odds, error *err) {
  if (!hierarchy_log_densities(self, z, count, odds, err))
    return false;
  for (size_t i = 0; i < count; i++)
    odds[i] -= proposal_log_density(mixture, z + i * self->prior->dimension) +
               (double)self->prior->dimension * log(2 * M_PI) / 2;
  return true;
}

static moments mistaken(const double *odds, size_t count, double side, double shift) {
  moments all = {0};
  for (size_t i = 0; i < count; i++)
    moments_add(&all, 1 / (1 + exp(side * (odds[i] + shift))));
  return all;
}

static mass_estimate solve(const double *own, size_t count, const double *fresh, double log_mass) {
  double ratio = (double)count / FRESH, variance = 0;
  for (int step = 0; step < STEPS; step++) {
    moments a = mistaken(own, count, 1, log(ratio) - log_mass),
            b = mistaken(fresh, FRESH, -1, log(ratio) - log_mass);
    double sum_a = moments_mean(&a) * (double)count, sum_b = moments_mean(&b) * FRESH;
    log_mass += log(sum_b / sum_a);
    variance = a.squares / sum_a / sum_a + b.squares / sum_b / sum_b;
  }
  return (mass_estimate){log_mass, variance};
}

/* Of the draws that the mixture has far too seldom, those by which the quarter with the highest
 * log_prior exceeds its share. Long tails are missed as often, and do no harm. */
static bool add_neck(const hierarchy *self, const double *z, const double *odds, size_t count,
                     mass_estimate *mass, error *err) {
  const double seldom = 2; /* our own, in nats */
  size_t d = self->prior->dimension;
  double *points = allocate(count * (d + 1), sizeof *points), *heights = points + count * d;
  ranked *order = allocate(count, sizeof *order);
  for (size_t i = 0; i < count; i++)
    hierarchy_to_point(self, z + i * d, points + i * d);
  bool ok = prior_log_factors(self->prior, points, count, heights, err);
  rank_losses(heights, count, order);
  for (size_t i = 0; i < count; i++)
    if (odds[order[i].sample] > mass->log_mass + seldom)
      mass->in_neck += (order[i].loss > order[count * 3 / 4].loss ? 1 : -1.0 / 3) / (double)count;
  free(order);
  free(points);
  return ok;
}

bool bridge_sample(const hierarchy *self, uint64_t key, double *z, size_t count,
                   mass_estimate *mass, error *err) {
  size_t d = self->prior->dimension, half = count / 2;
  double *drawn = allocate(FRESH * (d + 1) + 2 * half, sizeof *drawn), *fresh = drawn + FRESH * d,
         *own = fresh + FRESH, *weights = own + half;
  proposal mixture = {d, 0, allocate(MOST_COMPONENTS * component_size(d), sizeof(double))};
  mass_estimate both = {0};
  bool ok = true;
  for (size_t i = 0; i < half; i++)
    weights[i] = 1;
  for (size_t side = 0; ok && side < 2; side++) {
    mixture_fit(&(cloud){d, half, z + side * half * d, weights}, &mixture);
    for (size_t i = 0; mixture.count && i < FRESH; i++)
      proposal_draw(&mixture, key_child(key, side * FRESH + i), drawn + i * d);
    ok = !mixture.count || (log_odds(self, &mixture, drawn, FRESH, fresh, err) &&
                            log_odds(self, &mixture, z + !side * half * d, half, own, err));
    mass_estimate one = mixture.count ? solve(own, half, fresh, mass->log_mass) : *mass;
    ok = ok && (!mixture.count || add_neck(self, z + !side * half * d, own, half, &one, err));
    both.in_neck += one.in_neck / 2;
    both.log_mass += one.log_mass / 2;
    both.variance += one.variance / 2; /* not a quarter: the draws are not quite independent */
  }
  if (isfinite(both.log_mass + both.variance))
    *mass = both;
  free(mixture.values);
  free(drawn);
  return ok;
}
