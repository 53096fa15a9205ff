#include "bayes/posterior/mixture_fit.h"

#include "bayes/posterior/prior.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmark's problems. */
enum { STEPS_OF_SPLIT = 12, STEPS_OF_ALL = 4, MOST_PASSES = 6, POINTS_OF_SPLIT = 2000 };
/* In nats for each parameter. Akaike's is 1, but a component too many costs less than one too few.
 */
static const double penalty = 0.7;
/* With fewer, a pair would fit the points' noise, and flatter them. */
static const double points_per_term = 4;
static const double negligible = -12; /* the log of a share of a point that is left out */
static const double weight_of_bend = 0.4, least_pooling = 1e-12;

/* Shares out each point's weight, into a row of `parts` for each component. Returns the weighted
 * sum of the log densities, but for a constant. */
static double expect(const cloud *source, const proposal *mixture, double *parts) {
  size_t d = source->dimension, n = source->count;
  double y[MOST_UNKNOWNS], terms[MOST_COMPONENTS], offsets[MOST_COMPONENTS], total = 0;
  for (size_t k = 0; k < mixture->count; k++)
    offsets[k] = log(*proposal_component(mixture, k).share) -
                 *proposal_component(mixture, k).log_determinant;
  for (size_t i = 0; i < n; i++) {
    double top = -INFINITY, sum = 0;
    for (size_t k = 0; k < mixture->count; k++) {
      terms[k] = offsets[k] -
                 component_whiten(proposal_component(mixture, k), d, source->points + i * d, y) / 2;
      top = terms[k] > top ? terms[k] : top;
    }
    for (size_t k = 0; k < mixture->count; k++)
      sum += terms[k] = terms[k] - top > negligible ? exp(terms[k] - top) : 0;
    for (size_t k = 0; k < mixture->count; k++)
      parts[k * n + i] = source->weights[i] * terms[k] / sum;
    total += source->weights[i] * (top + log(sum));
  }
  return total;
}

static cloud part_of(const cloud *source, double *parts, size_t k) {
  return (cloud){source->dimension, source->count, source->points, parts + k * source->count};
}

/* A component with few points is made wider, and with fewer than it has axes takes on the shape of
 * all, so that it looks around them. One that has none is dropped. */
static void maximise(const cloud *source, double *parts, const double *covariance,
                     proposal *mixture) {
  size_t d = source->dimension, kept = 0;
  for (size_t k = 0; k < mixture->count; k++) {
    cloud part = part_of(source, parts, k);
    component own = proposal_component(mixture, kept);
    double per_axis = cloud_moments(&part, own) / (double)(d + 1);
    if (!(per_axis > 0))
      continue;
    scale(own.factor, 1 + 1 / per_axis, d * d);
    add_multiple(own.factor, fmax(exp(-2 * per_axis), least_pooling), covariance, d * d);
    kept += component_factorise(own, d);
  }
  mixture->count = kept;
}

/* Of the covariance's own axes, the one along which the cloud is least Gaussian: by its kurtosis,
 * and by the third moments that a bend or a funnel has. */
static void choose_axis(const cloud *source, component whole, double *direction) {
  size_t d = source->dimension;
  double *axes = allocate(2 * d * d, sizeof *axes), *thirds = axes + d * d, best = -1;
  double variances[MOST_UNKNOWNS], fourths[MOST_UNKNOWNS] = {0}, y[MOST_UNKNOWNS];
  bool ok = eigenvectors(memcpy(axes, whole.factor, d * d * sizeof *axes), d, variances);
  for (size_t i = 0; ok && i < source->count; i++) {
    double weight = source->weights[i] / *whole.share;
    for (size_t j = 0; j < d; j++)
      y[j] = (dot(axes + j * d, source->points + i * d, d) - dot(axes + j * d, whole.mean, d)) /
             sqrt(variances[j]);
    for (size_t j = 0; j < d; j++) {
      add_multiple(thirds + j * d, weight * y[j] * y[j], y, d);
      fourths[j] += weight * y[j] * y[j] * y[j] * y[j];
    }
  }
  for (size_t j = 0; j < d; j++) {
    double score = dot(thirds + j * d, thirds + j * d, d) + pow(fmin(fourths[j] - 3, 0), 2);
    for (size_t k = 0; k < d; k++)
      score += weight_of_bend * thirds[k * d + j] * thirds[k * d + j];
    if (!j || score > best) {
      best = score;
      memcpy(direction, axes + j * d, d * sizeof *axes);
    }
  }
  free(axes);
}

/* Fits a pair to the points of one component, and says whether that is better. */
static bool split(const cloud *source, proposal *pair) {
  size_t d = source->dimension, n = source->count;
  double *parts = allocate(2 * n + component_size(d) + d * d, sizeof *parts),
         direction[MOST_UNKNOWNS] = {0};
  proposal single = {d, 1, parts + 2 * n};
  component whole = proposal_component(&single, 0);
  double *covariance = whole.factor + d * d, terms = (double)quadratic_terms(d);
  double effective = cloud_moments(source, whole), before = 0, after = 0;
  memcpy(covariance, whole.factor, d * d * sizeof *covariance);
  if (effective > 0)
    choose_axis(source, whole, direction);
  pair->count = effective > fmax(2 * (double)(d + 1), points_per_term * terms) &&
                        component_factorise(whole, d)
                    ? 2
                    : 0;
  if (pair->count)
    before = expect(source, &single, parts);
  for (size_t i = 0; pair->count && i < n; i++) {
    bool is_beyond = dot(direction, source->points + i * d, d) > dot(direction, whole.mean, d);
    parts[i] = is_beyond * source->weights[i];
    parts[n + i] = source->weights[i] - parts[i];
  }
  for (int step = 0; step < STEPS_OF_SPLIT && pair->count == 2; step++) {
    maximise(source, parts, covariance, pair);
    after = expect(source, pair, parts);
  }
  bool is_better =
      pair->count == 2 && (after - before) / *whole.share * effective > penalty * terms;
  free(parts);
  return is_better;
}

/* Splits each component that gains by it. False if none does. */
static bool split_each(const cloud *source, double *parts, proposal *mixture) {
  size_t d = source->dimension, before = mixture->count, size = component_size(d);
  proposal pair = {d, 2, allocate(2 * size, sizeof(double))};
  for (size_t k = 0; k < before && mixture->count < MOST_COMPONENTS; k++) {
    cloud part = part_of(source, parts, k), own = cloud_thin(&part, POINTS_OF_SPLIT);
    if (split(&own, &pair)) {
      memcpy(mixture->values + k * size, pair.values, size * sizeof(double));
      memcpy(mixture->values + mixture->count++ * size, pair.values + size, size * sizeof(double));
    }
    cloud_destroy(&own);
  }
  free(pair.values);
  return mixture->count > before;
}

/* Small components get more than their share of the draws, so that tails are seen and no mode dies
 * out. */
static void level_shares(proposal *mixture) {
  double sum = 0;
  for (size_t k = 0; k < mixture->count; k++)
    sum += *proposal_component(mixture, k).share = sqrt(*proposal_component(mixture, k).share);
  for (size_t k = 0; k < mixture->count; k++)
    *proposal_component(mixture, k).share /= sum;
}

static void settle(const cloud *source, double *parts, const double *covariance,
                   proposal *mixture) {
  for (int step = 0; step < STEPS_OF_ALL && mixture->count; step++) {
    expect(source, mixture, parts);
    size_t before = mixture->count;
    maximise(source, parts, covariance, mixture);
    if (mixture->count < before && mixture->count)
      expect(source, mixture, parts);
  }
}

static void grow(const cloud *source, double *parts, const double *covariance, proposal *mixture) {
  for (int pass = 0; pass < MOST_PASSES && split_each(source, parts, mixture); pass++)
    settle(source, parts, covariance, mixture);
  level_shares(mixture);
}

void mixture_fit(const cloud *source, proposal *into) {
  size_t d = source->dimension;
  double *parts = allocate(MOST_COMPONENTS * source->count + d * d, sizeof *parts);
  double *covariance = parts + MOST_COMPONENTS * source->count;
  component whole = proposal_component(into, 0);
  into->count = cloud_moments(source, whole) > 2 * (double)(d + 1);
  memcpy(covariance, whole.factor, d * d * sizeof *covariance);
  memcpy(parts, source->weights, source->count * sizeof *parts);
  maximise(source, parts, covariance, into);
  grow(source, parts, covariance, into);
  free(parts);
}

/* Components that lie far apart are pooled with the first one's shape, and not with that of all. */
void mixture_improve(const cloud *source, proposal *into) {
  size_t d = source->dimension;
  double *parts = allocate(MOST_COMPONENTS * source->count + d * d, sizeof *parts);
  double *covariance = parts + MOST_COMPONENTS * source->count;
  const double *factor = proposal_component(into, 0).factor;
  for (size_t j = 0; j < d; j++)
    for (size_t k = 0; k < d; k++)
      covariance[j * d + k] = dot(factor + j * d, factor + k * d, smaller(j, k) + 1);
  settle(source, parts, covariance, into);
  grow(source, parts, covariance, into);
  free(parts);
}
