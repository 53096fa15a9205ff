#include "bayes/posterior/chart.h"

#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* In widths of the prior; our own. A margin this wide makes a plain logarithm. */
static const double usual_margin = 0.1, whole_margin = 1e6;

/* The normal's quantile of a share up to a half: Abramowitz and Stegun's 26.2.23, and a step of
 * Halley's. A density is wanted for every point and stage, so it must be quick. */
static double probit(double share) {
  double t = sqrt(-2 * log(share));
  double z = (2.515517 + t * (0.802853 + t * 0.010328)) /
                 (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
             t;
  double miss = (erfc(-z * M_SQRT1_2) / 2 - share) * sqrt(2 * M_PI) * exp(z * z / 2);
  return z - miss / (1 + z * miss / 2);
}

double bend_to(const bend *self, double x) {
  double below = x - self->low_pole, above = self->high_pole - x;
  if (self->is_probit)
    return copysign(probit(fmin(below, above) / (below + above)), below - above);
  double low = self->low_margin, high = self->high_margin;
  if (low && x - self->low_pole < low)
    return self->low_pole + low * (1 + log((x - self->low_pole) / low));
  if (high && self->high_pole - x < high)
    return self->high_pole - high * (1 + log((self->high_pole - x) / high));
  return x;
}

double bend_from(const bend *self, double y) {
  if (self->is_probit) {
    double gap = (self->high_pole - self->low_pole) * erfc(fabs(y) * M_SQRT1_2) / 2;
    return y < 0 ? self->low_pole + gap : self->high_pole - gap;
  }
  double low = self->low_margin, high = self->high_margin;
  if (low && y - self->low_pole < low)
    return self->low_pole + low * exp((y - self->low_pole) / low - 1);
  if (high && self->high_pole - y < high)
    return self->high_pole - high * exp((self->high_pole - y) / high - 1);
  return y;
}

double bend_slope(const bend *self, double x) {
  double low = self->low_margin ? self->low_margin / (x - self->low_pole) : 1;
  return fmax(fmax(low, self->high_margin ? self->high_margin / (self->high_pole - x) : 1), 1);
}

static double log_slope(const bend *self, double x, double y) {
  if (self->is_probit)
    return y * y / 2 + log(sqrt(2 * M_PI) / (self->high_pole - self->low_pole));
  return x == y ? 0 : log(bend_slope(self, x));
}

/* The same value, within the period that begins at `first`. */
static double wrapped(double x, double first, double period) {
  return x - period * floor((x - first) / period);
}

double chart_place(chart self, const double *point, double *place) {
  double sum = 0;
  for (size_t j = 0; j < self.prior->dimension; j++) {
    const unknown *own = &self.prior->unknowns[j];
    const bend *each = &self.bends[j];
    double x = point[j];
    place[j] = period_of(own) ? wrapped(point[j], own->marginal.low + each->turn, period_of(own))
                              : bend_to(each, x);
    sum += log_slope(each, x, place[j]);
  }
  return sum;
}

bool chart_point(chart self, const double *place, double *point) {
  bool is_within = true;
  for (size_t j = 0; j < self.prior->dimension; j++) {
    const unknown *own = &self.prior->unknowns[j];
    double period = period_of(own), past_seam = place[j] - own->marginal.low - self.bends[j].turn;
    is_within &= !period || (past_seam >= 0 && past_seam < period);
    point[j] =
        period ? wrapped(place[j], own->marginal.low, period) : bend_from(&self.bends[j], place[j]);
    /* A model seldom has a value on its bound, and a chart has no place for one. */
    if (!period && !(point[j] > own->marginal.low && point[j] < own->marginal.high))
      point[j] = NAN;
  }
  return is_within;
}

double chart_place_all(chart self, cloud *points) {
  double sum = 0, total = 0;
  for (size_t i = 0, d = points->dimension; i < points->count; i++) {
    sum += points->weights[i] * chart_place(self, points->points + i * d, points->points + i * d);
    total += points->weights[i];
  }
  return sum / total;
}

charted_proposal charted_create(const prior *before) {
  size_t d = before->dimension;
  return (charted_proposal){{before, allocate(d, sizeof(bend))},
                            {TERM_NUMBERS},
                            {d, 0, allocate(MOST_IN_PROPOSAL * component_size(d), sizeof(double))}};
}

void charted_destroy(charted_proposal *self) {
  free(self->chart.bends);
  free(self->terms.values);
  free(self->mixture.values);
}

/* What must only be positive is most often a scale or a rate. */
static bend unbound(const unknown *own) {
  double low = own->marginal.low, high = own->marginal.high;
  if (period_of(own))
    return (bend){0};
  if (low == 0 && high == INFINITY && !own->axis.is_log)
    return (bend){0, whole_margin};
  return (bend){isfinite(low) ? low : 0, isfinite(low) ? usual_margin : 0,
                isfinite(high) ? high : 0, isfinite(high) ? usual_margin : 0};
}

void chart_unbound(chart self) {
  for (size_t j = 0; j < self.prior->dimension; j++)
    self.bends[j] = unbound(&self.prior->unknowns[j]);
}

void chart_turn(chart self, const cloud *points) {
  enum { SEAMS = 32 };
  for (size_t j = 0, d = points->dimension; j < d; j++) {
    const unknown *own = &self.prior->unknowns[j];
    double period = period_of(own), least = INFINITY;
    for (int k = 0; period && k < SEAMS; k++) {
      double crowd = 0, turn = period * k / SEAMS;
      for (size_t i = 0; i < points->count; i++) {
        double apart = remainder(points->points[i * d + j] - own->marginal.low - turn, period);
        crowd += points->weights[i] * exp(-SEAMS * fabs(apart) / period);
      }
      if (crowd < least)
        self.bends[j].turn = turn;
      least = fmin(least, crowd);
    }
  }
}

/* A column for each coordinate: its places less their mean, times the roots of the weights. */
typedef struct {
  const cloud *points;
  double total, *columns;
} column_table;

/* Returns the mean logarithm of the slope. */
static double fill_column(const column_table *self, size_t j, const bend *own, double *column) {
  const cloud *points = self->points;
  double mean = 0, slopes = 0;
  for (size_t i = 0; i < points->count; i++) {
    double x = points->points[i * points->dimension + j], share = points->weights[i] / self->total;
    mean += share * (column[i] = bend_to(own, x));
    slopes += share * log_slope(own, x, column[i]);
  }
  for (size_t i = 0; i < points->count; i++)
    column[i] = (column[i] - mean) * sqrt(points->weights[i] / self->total);
  return slopes;
}

/* The log likelihood of coordinate j given the others, whose products have the factor `root`. Row j
 * of the table is zero meanwhile. */
static double likelihood_of(const column_table *self, size_t j, const bend *own, const double *root,
                            double *column) {
  size_t d = self->points->dimension, n = self->points->count;
  double slopes = fill_column(self, j, own, column), along[MOST_UNKNOWNS];
  for (size_t k = 0; k < d; k++)
    along[k] = dot(self->columns + k * n, column, n);
  solve_lower(root, d, along);
  return slopes - log(dot(column, column, n) - dot(along, along, d)) / 2;
}

/* The identity, the usual bend, the probit, and a logarithm from each bound with a pole more or
 * less beyond. */
enum { SHIFTS = 4, MOST_CANDIDATES = 3 + 2 * SHIFTS };
static size_t list_candidates(const unknown *own, double mean, bend *list) {
  static const double shifts[SHIFTS] = {0, 0.1, 0.4, 1.5}; /* of the mean's distance; our own */
  double low = own->marginal.low, high = own->marginal.high;
  size_t count = 0;
  list[count++] = (bend){0};
  list[count++] = unbound(own);
  if (isfinite(high - low))
    list[count++] = probit_for(own);
  for (int k = 0; k < SHIFTS; k++) {
    double width = fmin(whole_margin, 3 * (high - low));
    if (isfinite(low))
      list[count++] = (bend){low - shifts[k] * (mean - low), width};
    if (isfinite(high))
      list[count++] = (bend){0, 0, high + shifts[k] * (high - mean), width};
  }
  return count;
}

static void fit_bend(const column_table *self, size_t j, const unknown *own, bend *best) {
  size_t d = self->points->dimension, n = self->points->count;
  double *root = allocate(d * d + n, sizeof *root), *column = root + d * d, mean = 0;
  memset(self->columns + j * n, 0, n * sizeof(double));
  multiply(A_BT, d, d, n, 1, self->columns, self->columns, 0, root);
  root[j * d + j] = 1;
  for (size_t i = 0; i < n; i++)
    mean += self->points->weights[i] / self->total * self->points->points[i * d + j];
  bend list[MOST_CANDIDATES];
  size_t count = cholesky(root, d) ? list_candidates(own, mean, list) : 0;
  double most = -INFINITY;
  for (size_t k = 0; k < count; k++) {
    double likelihood = likelihood_of(self, j, &list[k], root, column);
    if (isfinite(likelihood) && likelihood > most) {
      most = likelihood;
      *best = list[k];
    }
  }
  fill_column(self, j, best, self->columns + j * n);
  free(root);
}

void chart_fit(chart self, const cloud *points) {
  enum { PASSES = 2 };
  size_t d = points->dimension, n = points->count;
  column_table table = {points, 0, allocate(d * n, sizeof(double))};
  for (size_t i = 0; i < n; i++)
    table.total += points->weights[i];
  for (size_t j = 0; j < d; j++)
    fill_column(&table, j, &self.bends[j], table.columns + j * n);
  for (size_t turn = 0; turn < PASSES * d; turn++) {
    const unknown *own = &self.prior->unknowns[turn % d];
    if (!period_of(own) && (isfinite(own->marginal.low) || isfinite(own->marginal.high)))
      fit_bend(&table, turn % d, own, &self.bends[turn % d]);
  }
  free(table.columns);
}
