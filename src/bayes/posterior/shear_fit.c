#include "bayes/posterior/shear_fit.h"

#include "bayes/posterior/prior.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmarks' tuning problems. */
enum { MOST_DRIVERS = 3, CANDIDATES = 3, POINTS_TO_CHOOSE = 600, PASSES = 4 };
enum { MOST_FOR_PRODUCTS = 20 }; /* with more coordinates, only drivers multiply each other */
enum { MOST_TERMS = MOST_UNKNOWNS + MOST_DRIVERS * MOST_FOR_PRODUCTS + 1 };
static const double penalty = 4;       /* in nats for each term that is not linear */
static const double least_gain = 0.02; /* of a driver, in nats for each point */

typedef struct {
  const cloud *places;
  double effective, *shares; /* the weights, with a sum of 1 */
  double centres[MOST_UNKNOWNS], spreads[MOST_UNKNOWNS];
  size_t order[MOST_UNKNOWNS], drivers;
  double *standard; /* a column of new values for each coordinate */
} fitting;

typedef struct {
  shear_term terms[MOST_TERMS];
  size_t count, forced, chosen; /* the first so many are always used; and the others that are */
  double *columns;              /* each term's factors at each point */
} term_list;

/* Gauss and Jordan's sweep of one term, in a table of products whose last row is the values'. */
static void sweep(double *table, size_t size, size_t k) {
  scale(table + k * size, 1 / table[k * size + k], size);
  for (size_t i = 0; i < size; i++)
    if (i != k)
      add_multiple(table + i * size, -table[i * size + k], table + k * size, size);
}

/* Least squares that takes the terms one by one, while they are worth their penalty. */
static void regress(const fitting *self, term_list *list, const double *weights,
                    const double *values, double *fitted) {
  const double least_new = 1e-13; /* the part of a term that the others must leave */
  size_t n = self->places->count, count = list->count, size = count + 1;
  double *rows = allocate(size * (n + size + 1), sizeof *rows), *table = rows + size * n;
  double *wholes = table + size * size, *left = table + size * size - 1;
  bool is_used[MOST_TERMS] = {0};
  for (size_t i = 0; i < n; i++)
    fitted[i] = sqrt(weights[i]);
  for (size_t k = 0; k < size; k++)
    for (size_t i = 0; i < n; i++)
      rows[k * n + i] = fitted[i] * (k < count ? list->columns[k * n + i] : values[i]);
  multiply(A_BT, size, size, n, 1, rows, rows, 0, table);
  for (size_t k = 0; k < size; k++)
    wholes[k] = table[k * size + k];
  list->chosen = 0;
  for (size_t turn = 0; turn < count; turn++) {
    size_t best = count;
    double most = turn < list->forced ? -1 : *left * -expm1(-2 * penalty / self->effective);
    for (size_t k = turn < list->forced ? turn : 0; k < (turn < list->forced ? turn + 1 : count);
         k++) {
      double pivot = table[k * size + k], gain = pow(table[k * size + count], 2) / pivot;
      if (!is_used[k] && pivot > least_new * wholes[k] && gain > most) {
        most = gain;
        best = k;
      }
    }
    if (best == count)
      continue;
    sweep(table, size, best);
    is_used[best] = true;
    list->chosen += best >= list->forced;
  }
  memset(fitted, 0, n * sizeof *fitted);
  for (size_t k = 0; k < count; k++)
    add_multiple(fitted, list->terms[k].coefficient = is_used[k] ? table[k * size + count] : 0,
                 list->columns + k * n, n);
  free(rows);
}

static void add_term(const fitting *self, term_list *list, shear_term term) {
  size_t n = self->places->count, d = self->places->dimension;
  term.first_centre = term.first < 0 ? 0 : self->centres[(size_t)term.first];
  term.second_centre = term.is_hinge     ? self->spreads[(size_t)term.first]
                       : term.second < 0 ? 0
                                         : self->centres[(size_t)term.second];
  list->columns = reallocate(list->columns, list->count + 1, n * sizeof(double));
  for (size_t i = 0; i < n; i++)
    list->columns[list->count * n + i] = shear_factors(&term, self->places->points + i * d);
  list->terms[list->count++] = term;
}

static void list_terms(const fitting *self, size_t rank, term_list *means, term_list *scales) {
  double target = (double)self->order[rank];
  size_t drivers = smaller(self->drivers, rank);
  size_t partners = self->places->dimension <= MOST_FOR_PRODUCTS ? rank : drivers;
  add_term(self, means, (shear_term){target, .first = -1, .second = -1});
  add_term(self, scales, (shear_term){target, true, .first = -1, .second = -1});
  for (size_t k = 0; k < rank; k++)
    add_term(self, means, (shear_term){target, .first = (double)self->order[k], .second = -1});
  means->forced = means->count;
  scales->forced = 1;
  for (size_t k = 0; k < drivers; k++) {
    double driver = (double)self->order[k];
    add_term(self, scales, (shear_term){target, true, false, .first = driver, .second = -1});
    add_term(self, scales, (shear_term){target, true, true, .first = driver, .second = -1});
    for (size_t other = k; other < partners; other++)
      add_term(self, means,
               (shear_term){target, .first = driver, .second = (double)self->order[other]});
  }
}

static void keep_terms(term_list *list, row_table *terms) {
  for (size_t k = 0; terms && k < list->count; k++)
    if (list->terms[k].coefficient)
      memcpy(rows_add(terms, 1), &list->terms[k], sizeof(shear_term));
  free(list->columns);
}

/* The mean and the log scale by turns. The scale begins as a fit to the logs of the misses, and
 * goes on by Fisher's scoring. Returns the mean log likelihood less the penalty. */
static double fit_coordinate(const fitting *self, size_t rank, row_table *terms) {
  const double log_of_normal = -0.635, most_step = 4; /* the former is the mean of log |z| */
  size_t n = self->places->count, d = self->places->dimension, j = self->order[rank];
  double *values = allocate(5 * n, sizeof *values), *fitted = values + n, *logs = fitted + n;
  double *weights = logs + n, *wanted = weights + n, *standard = self->standard + j * n;
  term_list means = {0}, scales = {0};
  list_terms(self, rank, &means, &scales);
  for (size_t i = 0; i < n; i++) {
    values[i] = self->places->points[i * d + j] - self->centres[j];
    weights[i] = self->shares[i];
  }
  for (int pass = 0; pass < PASSES && (!pass || scales.chosen); pass++) {
    regress(self, &means, weights, values, fitted);
    for (size_t i = 0; i < n; i++) {
      double miss = values[i] - fitted[i];
      wanted[i] = pass == PASSES - 1
                      ? logs[i] + fmin((pow(miss * exp(-logs[i]), 2) - 1) / 2, most_step)
                      : log(fabs(miss) + 1e-12 * self->spreads[j]) - log_of_normal;
    }
    regress(self, &scales, self->shares, wanted, logs);
    for (size_t i = 0; i < n; i++) {
      double narrowness = exp(-logs[i]);
      weights[i] = self->shares[i] * narrowness * narrowness;
      standard[i] = (values[i] - fitted[i]) * narrowness;
    }
  }
  double variance = 0;
  for (size_t i = 0; i < n; i++)
    variance += self->shares[i] * standard[i] * standard[i];
  scale(standard, 1 / sqrt(variance), n);
  means.terms[0].coefficient += self->centres[j];
  double likelihood = -dot(self->shares, logs, n) - log(variance) / 2 -
                      penalty * (double)(means.chosen + scales.chosen) / self->effective;
  keep_terms(&means, terms);
  keep_terms(&scales, terms);
  free(values);
  return likelihood;
}

static double fit_all(const fitting *self, row_table *terms) {
  double sum = 0;
  for (size_t rank = 0; rank < self->places->dimension; rank++)
    sum += fit_coordinate(self, rank, terms);
  return sum;
}

/* How much the new coordinates' means follow the square of one, and their squares follow it. */
static double promise_of(const fitting *self, size_t k) {
  size_t n = self->places->count, d = self->places->dimension;
  double sum = 0;
  for (size_t j = 0; j < d; j++) {
    double curve = 0, funnel = 0;
    for (size_t i = 0; j != k && i < n; i++) {
      double driver = (self->places->points[i * d + k] - self->centres[k]) / self->spreads[k];
      double own = self->standard[j * n + i];
      curve += self->shares[i] * own * driver * driver;
      funnel += self->shares[i] * own * own * driver;
    }
    sum += (curve * curve + funnel * funnel) / 4;
  }
  return isfinite(sum) ? sum : 0;
}

static void make_driver(fitting *self, size_t k) {
  size_t at = self->drivers;
  while (self->order[at] != k)
    at++;
  for (; at > self->drivers; at--)
    self->order[at] = self->order[at - 1];
  self->order[self->drivers++] = k;
}

static bool add_driver(fitting *self) {
  size_t open = self->places->dimension - self->drivers;
  double most = fit_all(self, NULL) + least_gain, promises[MOST_UNKNOWNS];
  ranked order[MOST_UNKNOWNS];
  for (size_t k = 0; k < open; k++)
    promises[k] = -promise_of(self, self->order[self->drivers + k]);
  rank_losses(promises, open, order);
  fitting best = *self;
  for (size_t k = 0; k < smaller(open, CANDIDATES) && -order[k].loss > least_gain / 2; k++) {
    fitting other = *self;
    make_driver(&other, self->order[self->drivers + order[k].sample]);
    double likelihood = fit_all(&other, NULL);
    if (isfinite(likelihood) && likelihood > most) {
      most = likelihood;
      best = other;
    }
  }
  bool has_added = best.drivers > self->drivers;
  *self = best;
  return has_added;
}

/* Keeps the order and the drivers. */
static void use_places(fitting *self, const cloud *places) {
  size_t n = places->count, d = places->dimension;
  proposal room = {d, 1, allocate(component_size(d), sizeof(double))};
  component whole = proposal_component(&room, 0);
  self->places = places;
  self->effective = cloud_moments(places, whole);
  self->shares = reallocate(self->shares, n * (d + 1) + 1, sizeof(double));
  self->standard = self->shares + n;
  for (size_t i = 0; i < n; i++)
    self->shares[i] = places->weights[i] / *whole.share;
  for (size_t j = 0; j < d; j++) {
    self->centres[j] = whole.mean[j];
    self->spreads[j] = sqrt(whole.factor[j * d + j]);
  }
  free(room.values);
}

double shear_fit(const cloud *places, row_table *terms) {
  size_t d = places->dimension;
  cloud fewer = cloud_thin(places, POINTS_TO_CHOOSE);
  fitting self = {0};
  use_places(&self, &fewer);
  for (size_t j = 0; j < d; j++)
    self.order[j] = j;
  bool has_enough = self.effective > 10 * (double)d;
  while (has_enough && self.drivers < smaller(MOST_DRIVERS, d - 1) && add_driver(&self))
    ;
  use_places(&self, places);
  double likelihood = fit_all(&self, self.drivers ? terms : NULL);
  terms->count = isfinite(likelihood) ? terms->count : 0;
  free(self.shares);
  cloud_destroy(&fewer);
  return likelihood;
}
