/* A generalised Gibbs move (Liu and Sabatti, 2000), with its group read from the draws:
 *
 *   for each set of parameters that have the same prior of their own:
 *     its scale is the parameter that goes most with its spread, and its level that with its mean
 *     propose to stretch the set and its level about their centre, and the scale to match */
#include "bayes/posterior/hierarchy.h"

#include "base/pcg.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own, set on the prior of the eight schools. */
enum { SWEEPS = 30 };
static const double least_correlation = 0.3, widest_stretch = 1.5;

typedef struct {
  const support *from;
  size_t first, members;
  size_t level, scale; /* each is the dimension if there is none */
  double power;        /* of the stretch, by which the scale is multiplied */
  double centre;       /* the mean over all draws */
} group;

/* Values of different priors are compared without their units. */
static double value_at(const prior *before, const double *point, size_t j) {
  return point[j] * before->unknowns[j].unit;
}

static double mean_at(const group *self, const double *point) {
  double sum = 0;
  for (size_t j = self->first; j < self->from->prior->dimension; j = self->from->next[j])
    sum += value_at(self->from->prior, point, j);
  return sum / (double)self->members;
}

/* NAN for one that cannot be a scale. */
static double log_scale_at(const prior *before, const double *point, size_t j) {
  const unknown *own = &before->unknowns[j];
  return own->axis.is_log         ? value_at(before, point, j)
         : own->marginal.low >= 0 ? log(point[j])
                                  : NAN;
}

/* Of the columns outside the group, the one most correlated with x. Sets its deviation over x's. */
static size_t most_like(const group *self, const double *points, size_t count, const double *x,
                        double column(const prior *, const double *, size_t), double *slope) {
  const prior *before = self->from->prior;
  size_t d = before->dimension, best = d;
  double most = least_correlation, n = (double)count;
  for (size_t j = 0, member = self->first; j < d; j++) {
    if (j == member) {
      member = self->from->next[j];
      continue;
    }
    double sx = 0, sy = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
      double a = x[i] - x[0], b = column(before, points + i * d, j) - column(before, points, j);
      sx += a, sy += b, xx += a * a, xy += a * b, yy += b * b;
    }
    xx -= sx * sx / n, xy -= sx * sy / n, yy -= sy * sy / n;
    if (j != self->scale && fabs(xy) > most * sqrt(xx * yy)) {
      most = fabs(xy) / sqrt(xx * yy);
      best = j;
      *slope = copysign(sqrt(yy / xx), xy);
    }
  }
  return best;
}

static void find_roles(group *self, const double *points, size_t count) {
  const prior *before = self->from->prior;
  size_t d = before->dimension;
  double *means = allocate(2 * count, sizeof *means), *spreads = means + count, slope = 1;
  for (size_t i = 0; i < count; i++) {
    self->centre += (means[i] = mean_at(self, points + i * d)) / (double)count;
    for (size_t j = self->first; j < d; j = self->from->next[j])
      spreads[i] += pow(value_at(before, points + i * d, j) - means[i], 2);
    spreads[i] = log(spreads[i]) / 2;
  }
  self->scale = most_like(self, points, count, spreads, log_scale_at, &slope);
  /* A deviation or a variance, or the inverse of one. The spread's own noise lowers the slope. */
  self->power = copysign(fabs(slope) < 1.3 ? 1 : 2, slope);
  self->level = most_like(self, points, count, means, value_at, &slope);
  free(means);
}

/* Returns the log of the move's Jacobian. */
static double stretch(const group *self, pcg32 *stream, double *point) {
  const prior *before = self->from->prior;
  size_t d = before->dimension;
  double log_factor = widest_stretch * (2 * pcg_uniform(stream) - 1), factor = exp(log_factor);
  bool is_about_own = self->level < d || pcg_next(stream) % 2;
  double centre = is_about_own ? mean_at(self, point) : self->centre;
  double stretched = (double)self->members - is_about_own + (self->level < d);
  for (size_t j = 0, member = self->first; j < d; j++) {
    if (j == member || j == self->level)
      point[j] =
          (centre + factor * (value_at(before, point, j) - centre)) / before->unknowns[j].unit;
    member = j == member ? self->from->next[j] : member;
  }
  const unknown *own = &before->unknowns[self->scale];
  if (own->axis.is_log)
    point[self->scale] += self->power * log_factor / own->unit;
  else
    point[self->scale] *= pow(factor, self->power);
  return log_factor * (stretched + (own->axis.is_log ? 0 : self->power));
}

/* Of z with respect to the point. */
static double log_slope(const prior *before, const double *point, const double *z) {
  double sum = dot(z, z, before->dimension) / 2;
  for (size_t j = 0; j < before->dimension; j++)
    sum += marginal_log_density(&before->unknowns[j].marginal, point[j]);
  return sum;
}

static bool sweep(const group *self, pcg32 *stream, double *points, double *z, double *densities,
                  size_t count, error *err) {
  const prior *before = self->from->prior;
  size_t d = before->dimension;
  double *moved = allocate(2 * count * (d + 1), sizeof *moved), *new_z = moved + count * d,
         *gains = new_z + count * d, *new_densities = gains + count;
  memcpy(moved, points, count * d * sizeof *moved);
  for (size_t i = 0; i < count; i++) {
    gains[i] = stretch(self, stream, moved + i * d);
    prior_to_normal(before, moved + i * d, new_z + i * d);
    gains[i] += log_slope(before, moved + i * d, new_z + i * d) -
                log_slope(before, points + i * d, z + i * d);
    if (!isfinite(gains[i]))
      memcpy(new_z + i * d, z + i * d, d * sizeof *z);
  }
  bool ok = joint_log_densities(before, new_z, count, new_densities, err);
  for (size_t i = 0; ok && i < count; i++)
    if (log(pcg_uniform(stream)) < gains[i] + new_densities[i] - densities[i] &&
        isfinite(gains[i])) {
      memcpy(points + i * d, moved + i * d, d * sizeof *z);
      memcpy(z + i * d, new_z + i * d, d * sizeof *z);
      densities[i] = new_densities[i];
    }
  free(moved);
  return ok;
}

bool hierarchy_move(const support *from, uint64_t key, double *z, double *densities, size_t count,
                    error *err) {
  size_t d = from->prior->dimension;
  double *points = allocate(count * d, sizeof *points);
  bool *follows = allocate(d, sizeof *follows), ok = true;
  pcg32 stream = pcg_from_key(key);
  for (size_t i = 0; i < count; i++)
    prior_from_normal(from->prior, z + i * d, points + i * d);
  for (size_t first = 0; first < d; first++) {
    group own = {from, first, 0, d, d};
    for (size_t j = first; !follows[first] && j < d; j = from->next[j], own.members++)
      follows[j] = j > first;
    if (own.members > 1)
      find_roles(&own, points, count);
    for (int i = 0; ok && own.scale < d && i < SWEEPS; i++)
      ok = sweep(&own, &stream, points, z, densities, count, err);
  }
  free(follows);
  free(points);
  return ok;
}
