/* The non-centred form (Papaspiliopoulos, Roberts and Sköld, 2007), read from the draws:
 *
 *   for each parameter, those that gain most first:
 *     its level is at first the parameter that it stays nearest
 *     by turns, regress the log of its distance on the others for a scale, and its value for a
 *       level; neither may depend on it
 *     it is a member if a normal distribution fits it better so */
#include "bayes/posterior/hierarchy.h"

#include "base/moments.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>

/* Our own. The gain is in nats, and well above chance. */
static const double least_gain = 0.02;
enum { TURNS = 3 };

/* Values of different priors are compared without their units. */
static double value_at(const prior *before, const double *point, size_t j) {
  return point[j] * before->unknowns[j].unit;
}

/* One that may be negative can only be the logarithm of a scale. */
static double log_scale_at(const prior *before, const double *point, size_t j) {
  const unknown *own = &before->unknowns[j];
  return own->axis.is_log || own->marginal.low < 0 ? value_at(before, point, j) : log(point[j]);
}

static double level_of(const prior *before, const membership *own, const double *point) {
  double sum = own->centre;
  for (size_t k = 0; k < before->dimension; k++)
    sum += own->slopes[k] ? own->slopes[k] * value_at(before, point, k) : 0;
  return sum;
}

static double log_deviation_of(const prior *before, const membership *own, const double *point) {
  double sum = 0;
  for (size_t k = 0; k < before->dimension; k++)
    sum += own->powers[k] ? own->powers[k] * log_scale_at(before, point, k) : 0;
  return sum;
}

typedef struct {
  const prior *prior;
  const double *points;
  size_t count;
  double *column;                             /* room for a number for each point */
  bool depends[MOST_UNKNOWNS][MOST_UNKNOWNS]; /* the first on the second, and each on itself */
} evidence;

/* Leaves the logarithm of each distance in the column, and returns their mean. */
static double log_distances(const evidence *from, size_t j, const membership *own) {
  const prior *before = from->prior;
  double sum = 0;
  for (size_t i = 0; i < from->count; i++) {
    const double *point = from->points + i * before->dimension;
    double distance = fabs(value_at(before, point, j) - level_of(before, own, point));
    sum += from->column[i] = log(fmax(distance, 1e-12 * before->unknowns[j].unit));
  }
  return sum / (double)from->count;
}

static double median_of(const evidence *from, size_t j) {
  const prior *before = from->prior;
  ranked *order = allocate(from->count, sizeof *order);
  for (size_t i = 0; i < from->count; i++)
    from->column[i] = value_at(before, from->points + i * before->dimension, j);
  rank_losses(from->column, from->count, order);
  double median = order[from->count / 2].loss / 2 + order[from->count / 2 - 1].loss / 2;
  free(order);
  return median;
}

static membership nearest_level(const evidence *from, size_t j) {
  membership best = {true, median_of(from, j)};
  double least = log_distances(from, j, &best);
  for (size_t k = 0; k < from->prior->dimension; k++) {
    membership tried = {true};
    tried.slopes[k] = 1;
    double mean = from->depends[k][j] ? INFINITY : log_distances(from, j, &tried);
    best = mean < least ? tried : best;
    least = fmin(least, mean);
  }
  return best;
}

/* Forward selection, by Gram and Schmidt, of the column on a constant and the terms that do not
 * depend on j. Each point counts in the deviations of `weighing`. Returns the constant. */
static double regress(const evidence *from, size_t j, const membership *weighing,
                      double term(const prior *, const double *, size_t), double *slopes) {
  /* A row is a term, the constant or the column: at each point, and then as a sum of the terms. */
  size_t d = from->prior->dimension, n = from->count, length = n + d + 1;
  double *rows = allocate((d + 2) * length, sizeof *rows), *rest = rows + (d + 1) * length;
  bool is_spent[MOST_UNKNOWNS + 1] = {0};
  for (size_t i = 0; i < n; i++) {
    const double *point = from->points + i * d;
    double weight = exp(-log_deviation_of(from->prior, weighing, point));
    for (size_t k = 0; k <= d; k++)
      rows[k * length + i] = weight * (k < d ? term(from->prior, point, k) : 1);
    rest[i] = weight * from->column[i];
  }
  for (size_t k = 0; k <= d; k++)
    rows[k * length + n + k] = 1;
  for (size_t next = d; next <= d;) {
    const double *taken = rows + next * length;
    double square = dot(taken, taken, n);
    is_spent[next] = true;
    for (size_t k = 0; k <= d + 1; k++)
      if (k > d || !is_spent[k])
        add_multiple(rows + k * length, -dot(rows + k * length, taken, n) / square, taken, length);
    double most = least_gain * dot(rest, rest, n);
    next = d + 1;
    for (size_t k = 0; k < d; k++) {
      const double *row = rows + k * length;
      double gain =
          is_spent[k] || from->depends[k][j] ? 0 : pow(dot(row, rest, n), 2) / dot(row, row, n);
      next = gain > most ? k : next;
      most = fmax(most, gain);
    }
  }
  for (size_t k = 0; k < d; k++)
    slopes[k] = -rest[n + k];
  double constant = -rest[n + d];
  free(rows);
  return constant;
}

/* Its terms are deviations or variances, or the inverses of those, so powers come in halves. */
static void fit_scale(const evidence *from, size_t j, membership *own) {
  log_distances(from, j, own);
  regress(from, j, &(membership){0}, log_scale_at, own->powers);
  for (size_t k = 0; k < from->prior->dimension; k++)
    own->powers[k] = round(2 * own->powers[k]) / 2;
}

static void fit_level(const evidence *from, size_t j, membership *own) {
  for (size_t i = 0; i < from->count; i++)
    from->column[i] = value_at(from->prior, from->points + i * from->prior->dimension, j);
  own->centre = regress(from, j, own, value_at, own->slopes);
}

/* Returns the log of the slope of the point's coordinate with respect to u. */
static double to_u(const prior *before, size_t j, const membership *own, const double *point,
                   double *u) {
  const unknown *each = &before->unknowns[j];
  if (!own->is_member) {
    *u = marginal_to_normal(&each->marginal, point[j]);
    return -*u * *u / 2 - log(2 * M_PI) / 2 - marginal_log_density(&each->marginal, point[j]);
  }
  double log_deviation = log_deviation_of(before, own, point);
  *u = (value_at(before, point, j) - level_of(before, own, point)) * exp(-log_deviation);
  return log_deviation - log(each->unit);
}

/* The cross entropy of the normal distribution that fits u best, but for a constant. */
static double misfit(const evidence *from, size_t j, const membership *own) {
  const prior *before = from->prior;
  moments all = {0};
  double sum = 0, u;
  for (size_t i = 0; i < from->count; i++) {
    sum += to_u(before, j, own, from->points + i * before->dimension, &u);
    moments_add(&all, u);
  }
  return all.squares > 0 ? log(all.squares) / 2 + sum / (double)from->count : INFINITY;
}

/* Returns what it gains over z. */
static double choose(const evidence *from, size_t j, int turns, membership *best) {
  membership tried = nearest_level(from, j);
  *best = (membership){0};
  double plain = misfit(from, j, best), least = plain;
  for (int turn = 0; turn <= turns; turn++) {
    if (turn)
      fit_level(from, j, &tried);
    fit_scale(from, j, &tried);
    double own = misfit(from, j, &tried);
    if (own < least - least_gain) {
      *best = tried;
      least = own;
    }
  }
  return plain - least;
}

static void add_dependence(evidence *self, size_t j, size_t on) {
  for (size_t a = 0; a < self->prior->dimension; a++)
    for (size_t b = 0; self->depends[a][j] && b < self->prior->dimension; b++)
      self->depends[a][b] |= self->depends[on][b];
}

void hierarchy_fit(hierarchy *self, const prior *before, const double *points, size_t count) {
  size_t d = before->dimension;
  self->prior = before;
  evidence from = {before, points, count, allocate(count, sizeof(double))};
  double keys[MOST_UNKNOWNS] = {0};
  ranked order[MOST_UNKNOWNS];
  /* With turns, a level would gain most, as the mean of its members. */
  for (size_t j = 0; j < d; j++) {
    from.depends[j][j] = true;
    keys[j] = -choose(&from, j, 0, &self->of[j]);
  }
  rank_losses(keys, d, order);
  for (size_t i = 0; i < d; i++) {
    size_t j = order[i].sample;
    choose(&from, j, TURNS, &self->of[j]);
    for (size_t k = 0; k < d; k++)
      if (self->of[j].slopes[k] || self->of[j].powers[k])
        add_dependence(&from, j, k);
  }
  for (size_t j = 0; j < d; j++) {
    keys[j] = 0;
    for (size_t k = 0; k < d; k++)
      keys[j] += from.depends[j][k];
  }
  rank_losses(keys, d, order);
  for (size_t k = 0; k < d; k++)
    self->order[k] = order[k].sample;
  free(from.column);
}

void hierarchy_from_point(const hierarchy *self, const double *point, double *u) {
  for (size_t j = 0; j < self->prior->dimension; j++)
    to_u(self->prior, j, &self->of[j], point, u + j);
}

void hierarchy_to_point(const hierarchy *self, const double *u, double *point) {
  const prior *before = self->prior;
  for (const size_t *j = self->order; j < self->order + before->dimension; j++) {
    const membership *own = &self->of[*j];
    const unknown *each = &before->unknowns[*j];
    point[*j] =
        own->is_member
            ? (level_of(before, own, point) + u[*j] * exp(log_deviation_of(before, own, point))) /
                  each->unit
            : marginal_from_normal(&each->marginal, u[*j]);
  }
}

/* Of u[j], under the parameter's own prior. */
static double own_log_density(const hierarchy *self, size_t j, const double *u,
                              const double *point) {
  const unknown *each = &self->prior->unknowns[j];
  if (!self->of[j].is_member)
    return -u[j] * u[j] / 2 - (each->is_flat ? marginal_log_density(&each->marginal, point[j]) : 0);
  return log_deviation_of(self->prior, &self->of[j], point) + log(sqrt(2 * M_PI) / each->unit) +
         (each->is_flat ? 0 : marginal_log_density(&each->marginal, point[j]));
}

bool hierarchy_log_densities(const hierarchy *self, const double *u, size_t count,
                             double *densities, error *err) {
  size_t d = self->prior->dimension;
  double *points = allocate(count * d, sizeof *points);
  for (size_t i = 0; i < count; i++)
    hierarchy_to_point(self, u + i * d, points + i * d);
  bool ok = prior_log_factors(self->prior, points, count, densities, err);
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < d && isfinite(densities[i]); j++)
      densities[i] += own_log_density(self, j, u + i * d, points + i * d);
    densities[i] = isfinite(densities[i]) ? densities[i] : -INFINITY;
  }
  free(points);
  return ok;
}
