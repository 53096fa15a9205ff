/*   take the moments of each component's draws, and merge those that come near each other
 *   in each direction, keep a quarter of what the data have added to the prior's precision */
#include "bayes/simulation/focus.h"

#include "base/pcg.h"
#include "bayes/posterior/cloud.h"
#include "bayes/posterior/support.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

/* Our own. A narrower focus simulates more near the data, and makes the weights heavier. */
static const double kept_precision = 0.25, least_share = 0.003, apart = 25;

/* The same point in the coordinates of prior_to_normal. */
static void wrap(const prior *before, const double *z, double *wrapped) {
  for (size_t j = 0; j < before->dimension; j++) {
    const marginal *own = &before->unknowns[j].marginal;
    wrapped[j] = before->unknowns[j].axis.period
                     ? marginal_to_normal(own, own->mean + remainder(z[j], own->high - own->low))
                     : z[j];
  }
}

void focus_to_prior(const prior *before, const double *z, double *point) {
  wrap(before, z, point);
  prior_from_normal(before, point, point);
}

/* Of a periodic unknown's copies, those count that are within half a period of the heaviest part.
 */
static bool log_priors(const prior *before, const proposal *learnt, const double *z, size_t count,
                       double *densities, error *err) {
  size_t d = before->dimension;
  double *wrapped = allocate(count * d, sizeof *wrapped);
  for (size_t i = 0; i < count; i++) {
    wrap(before, z + i * d, wrapped + i * d);
    densities[i] = -dot(wrapped + i * d, wrapped + i * d, d) / 2;
  }
  bool ok = !before->is_joint || joint_log_densities(before, wrapped, count, densities, err);
  component heaviest = proposal_component(learnt, 0);
  for (size_t k = 1; k < learnt->count; k++)
    if (*proposal_component(learnt, k).share > *heaviest.share)
      heaviest = proposal_component(learnt, k);
  for (size_t j = 0; j < d; j++) {
    const unknown *own = &before->unknowns[j];
    for (size_t i = 0; own->axis.period && i < count; i++)
      densities[i] +=
          2 * fabs(z[i * d + j] - heaviest.mean[j]) < own->marginal.high - own->marginal.low
              ? wrapped[i * d + j] * wrapped[i * d + j] / 2
              : -INFINITY;
  }
  free(wrapped);
  return ok;
}

proposal focus_first(const prior *before) {
  size_t d = before->dimension, count = before->example_count;
  proposal first = gaussians_create(d, 1);
  component own = proposal_component(&first, 0);
  double *z = allocate(count * (d + 1) + 1, sizeof *z), *weights = z + count * d;
  for (size_t i = 0; i < count; i++) {
    prior_to_normal(before, before->examples + i * d, z + i * d);
    weights[i] = 1;
  }
  if (!count || !cloud_moments(&(cloud){d, count, z, weights}, own) ||
      !component_factorise(own, d)) {
    memset(first.values, 0, component_size(d) * sizeof(double));
    for (size_t j = 0; j < d; j++)
      own.factor[j * d + j] = 1;
  }
  *own.share = 1;
  free(z);
  return first;
}

/* Where hardly a simulation has been, what was learnt is a guess, which must not be magnified. */
static double least_log_density(const proposal *focus) {
  enum { DRAWS = 2000, BELOW = 10 };
  double densities[DRAWS], point[MOST_SIMULATED_UNKNOWNS];
  ranked order[DRAWS];
  for (uint64_t i = 0; i < DRAWS; i++) {
    gaussians_draw(focus, i, point);
    densities[i] = gaussians_log_density(focus, point, NULL);
  }
  rank_losses(densities, DRAWS, order);
  return order[BELOW].loss;
}

/* Adds the gradient of a Gaussian's log density, times `sign`. */
static void add_slope(component own, size_t d, const double *point, double sign, double *slope) {
  double y[MOST_SIMULATED_UNKNOWNS];
  component_whiten(own, d, point, y);
  solve_transposed(own.factor, d, y);
  add_multiple(slope, -sign, y, d);
}

/* Moves a component to about where the prior over the focus will put its weight. */
static void tilt(component own, const proposal *focus, component first, double least) {
  enum { STEPS = 4 };
  size_t d = focus->dimension, cluster = 0;
  double moved[MOST_SIMULATED_UNKNOWNS];
  gaussians_log_density(focus, memcpy(moved, own.mean, d * sizeof *moved), &cluster);
  for (int step = 0; step < STEPS; step++) {
    double slope[MOST_SIMULATED_UNKNOWNS] = {0}, y[MOST_SIMULATED_UNKNOWNS] = {0};
    add_slope(first, d, moved, 1, slope);
    add_slope(proposal_component(focus, cluster), d, moved, -1, slope);
    for (size_t j = 0; j < d; j++)
      add_multiple(y, slope[j], own.factor + j * d, j + 1);
    for (size_t j = 0; j < d; j++)
      moved[j] = own.mean[j] + dot(own.factor + j * d, y, j + 1);
  }
  if (gaussians_log_density(focus, moved, NULL) > least)
    memcpy(own.mean, moved, d * sizeof *moved);
}

bool focus_log_posteriors(const proposal *learnt, const proposal *focus, const prior *before,
                          const double *z, size_t count, double *heights, error *err) {
  double least = least_log_density(focus);
  if (!log_priors(before, learnt, z, count, heights, err))
    return false;
  for (size_t i = 0; i < count; i++, z += before->dimension)
    heights[i] +=
        gaussians_log_density(learnt, z, NULL) - fmax(gaussians_log_density(focus, z, NULL), least);
  return true;
}

bool focus_draw_posterior(weighed_draws *self, const proposal *learnt, const proposal *focus,
                          const proposal *first, const prior *before, size_t count, uint64_t key,
                          error *err) {
  size_t d = focus->dimension;
  *self = (weighed_draws){d, count, allocate(count * (d + 2), sizeof(double)),
                          .parts = allocate(count, sizeof(size_t))};
  self->weights = self->points + count * d;
  self->heights = self->weights + count;
  if (!learnt->count)
    return true;
  double least = least_log_density(focus), log_sum;
  proposal source = gaussians_copy(learnt);
  for (size_t k = 0; k < source.count; k++)
    tilt(proposal_component(&source, k), focus, proposal_component(first, 0), least);
  for (size_t i = 0; i < count; i++)
    self->parts[i] = gaussians_draw(&source, key_child(key, i), self->points + i * d);
  bool ok = focus_log_posteriors(learnt, focus, before, self->points, count, self->heights, err);
  for (size_t i = 0; i < count; i++)
    self->weights[i] =
        self->heights[i] - gaussians_log_density(&source, self->points + i * d, NULL);
  self->effective = weights_normalise(self->weights, count, &log_sum);
  for (size_t i = 0; i < count; i++)
    self->outside +=
        gaussians_log_density(focus, self->points + i * d, NULL) < least ? self->weights[i] : 0;
  free(source.values);
  return ok;
}

void weighed_draws_destroy(weighed_draws *self) {
  free(self->points);
  free(self->parts);
}

/* Here and below, a component has its covariance in place of its factor. */
static double separation(component a, component b, size_t d) {
  double *sum = allocate(d * (d + 2), sizeof *sum), *gap = sum + d * d, *solved = gap + d;
  for (size_t i = 0; i < d * d; i++)
    sum[i] = a.factor[i] + b.factor[i];
  for (size_t j = 0; j < d; j++)
    gap[j] = solved[j] = a.mean[j] - b.mean[j];
  double square = solve_positive(sum, d, solved) ? dot(gap, solved, d) : 0;
  free(sum);
  return square;
}

static void merge(component into, component other, size_t d) {
  double part = *other.share / (*into.share += *other.share);
  for (size_t i = 0; i < d * d; i++)
    into.factor[i] += part * (other.factor[i] - into.factor[i] +
                              (1 - part) * (other.mean[i / d] - into.mean[i / d]) *
                                  (other.mean[i % d] - into.mean[i % d]));
  for (size_t j = 0; j < d; j++)
    into.mean[j] += part * (other.mean[j] - into.mean[j]);
}

static bool merge_nearest(proposal *all) {
  size_t d = all->dimension, first = 0, second = 0;
  double least = all->count > MOST_CLUSTERS ? INFINITY : apart;
  for (size_t a = 0; a < all->count; a++)
    for (size_t b = a + 1; b < all->count; b++) {
      double square = separation(proposal_component(all, a), proposal_component(all, b), d);
      if (!(square >= least))
        least = square, first = a, second = b;
    }
  if (!second)
    return false;
  merge(proposal_component(all, first), proposal_component(all, second), d);
  memmove(proposal_component(all, second).share, proposal_component(all, --all->count).share,
          component_size(d) * sizeof(double));
  return true;
}

static bool widen(component own, component first, size_t d) {
  double *axes = memcpy(allocate(d * (d + 2), sizeof *axes), own.factor, d * d * sizeof *axes),
         *variances = axes + d * d, *step = variances + d;
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0; i < d; i++)
      solve_lower(first.factor, d, memcpy(own.factor + i * d, axes + i * d, d * sizeof *axes));
    for (size_t i = 0; i < d; i++)
      for (size_t j = 0; j < d; j++)
        axes[i * d + j] = own.factor[j * d + i];
  }
  bool ok = eigenvectors(axes, d, variances) && variances[0] > 0;
  memset(own.factor, 0, d * d * sizeof *axes);
  for (size_t k = 0; ok && k < d; k++) {
    double v = variances[k],
           wider = v < 1 ? 1 / (1 + kept_precision * (1 / v - 1)) : v * fmin(v, 2);
    for (size_t j = 0; j < d; j++)
      step[j] = dot(first.factor + j * d, axes + k * d, j + 1);
    for (size_t j = 0; j < d; j++)
      add_multiple(own.factor + j * d, wider * step[j], step, d);
  }
  free(axes);
  return ok && component_factorise(own, d);
}

/* One Gaussian over both the focus and the draws. */
static proposal retreat(const weighed_draws *posterior, const proposal *focus) {
  size_t d = posterior->dimension;
  proposal both = gaussians_create(d, 2);
  component all = proposal_component(&both, 0), other = proposal_component(&both, 1);
  cloud_moments(&(cloud){d, posterior->count, posterior->points, posterior->weights}, all);
  for (size_t k = 0; k < focus->count; k++) {
    component own = proposal_component(focus, k);
    memcpy(other.share, own.share, (2 + d) * sizeof(double));
    for (size_t i = 0; i < d * d; i++)
      other.factor[i] =
          2 * dot(own.factor + i / d * d, own.factor + i % d * d, smaller(i / d, i % d) + 1);
    merge(all, other, d);
  }
  *all.share = 1;
  both.count = component_factorise(all, d);
  return both;
}

bool focus_is_missed(const weighed_draws *posterior) {
  const double least_effective = 0.02, most_outside = 0.1;
  return posterior->effective < least_effective * (double)posterior->count ||
         posterior->outside > most_outside;
}

proposal focus_next(const weighed_draws *posterior, size_t parts, const proposal *focus,
                    const proposal *first) {
  if (focus_is_missed(posterior))
    return retreat(posterior, focus);
  size_t d = posterior->dimension, count = posterior->count, kept = 0;
  proposal all = gaussians_create(d, parts + 1);
  double *weights = allocate(count, sizeof *weights), sum = 0;
  all.count = 0;
  for (size_t k = 0; k < parts; k++) {
    for (size_t i = 0; i < count; i++)
      weights[i] = posterior->parts[i] == k ? posterior->weights[i] : 0;
    component own = proposal_component(&all, all.count);
    all.count +=
        cloud_moments(&(cloud){d, count, posterior->points, weights}, own) > 2 * (double)d &&
        *own.share > least_share;
    *own.share = sqrt(*own.share); /* so that a small part is not lost by chance */
  }
  free(weights);
  while (merge_nearest(&all))
    ;
  for (size_t k = 0; k < all.count; k++) {
    component own = proposal_component(&all, kept);
    memmove(own.share, proposal_component(&all, k).share, component_size(d) * sizeof(double));
    if (widen(own, proposal_component(first, 0), d)) {
      sum += *own.share;
      kept++;
    }
  }
  all.count = kept;
  for (size_t k = 0; k < kept; k++)
    *proposal_component(&all, k).share /= sum;
  return all;
}
