/* The non-centred form (Papaspiliopoulos, Roberts and Sköld, 2007), read from the draws:
 *
 *   for each parameter, those that gain most first:
 *     its level is at first the parameter that it stays nearest
 *     by turns, regress the log of its distance on the others for a scale, and its value for a
 *       level, which is a polynomial; neither may depend on it
 *     it is a member if a normal distribution fits it better so */
#include "bayes/posterior/hierarchy.h"

#include "base/moments.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* Our own. The gain is in nats, and well above chance. */
static const double least_gain = 0.02;
enum { TURNS = 3, MOST_ROOTS = 8 };
enum { MOST_CANDIDATES = 1 + MOST_UNKNOWNS + MOST_ROOTS * (MOST_ROOTS + MOST_TERMS) };

/* Values of different priors are compared without their units. */
static double value_at(const prior *before, const double *point, size_t j) {
  return point[j] * before->unknowns[j].unit;
}

/* One that may be negative can only be the logarithm of a scale. */
static double log_scale_at(const prior *before, const double *point, size_t j) {
  const unknown *own = &before->unknowns[j];
  return own->axis.is_log || own->marginal.low < 0 ? value_at(before, point, j) : log(point[j]);
}

typedef double reading(const prior *before, const double *point, size_t j);

static double product_at(const prior *before, const monomial *term, reading *read,
                         const double *point) {
  double product = 1;
  for (size_t k = 0; k < term->degree; k++)
    product *= read(before, point, term->factors[k]);
  return product;
}

static double level_of(const prior *before, const membership *own, const double *point) {
  double sum = 0;
  for (size_t k = 0; k < own->term_count; k++)
    sum += own->slopes[k] * product_at(before, &own->terms[k], value_at, point);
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
  bool is_root[MOST_UNKNOWNS];                /* least like a member; only these are multiplied */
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

/* A constant is the median, for the sake of long tails. */
static membership nearest_level(const evidence *from, size_t j) {
  ranked *order = allocate(from->count, sizeof *order);
  for (size_t i = 0; i < from->count; i++)
    from->column[i] = value_at(from->prior, from->points + i * from->prior->dimension, j);
  rank_losses(from->column, from->count, order);
  membership best = {
      1, .slopes = {order[from->count / 2].loss / 2 + order[from->count / 2 - 1].loss / 2}};
  free(order);
  double least = log_distances(from, j, &best);
  for (size_t k = 0; k < from->prior->dimension; k++) {
    membership tried = {1, {{1, {(uint8_t)k}}}, {1}};
    double mean = from->depends[k][j] ? INFINITY : log_distances(from, j, &tried);
    best = mean < least ? tried : best;
    least = fmin(least, mean);
  }
  return best;
}

/* Forward selection, by Gram and Schmidt. A row is the column, or a candidate, less what the terms
 * so far explain: at each point, and then as a sum of those terms. */
typedef struct {
  const evidence *from;
  reading *read;
  size_t member, length, count;
  double *weights, *rest, *rows;
  monomial candidates[MOST_CANDIDATES];
  double squares[MOST_CANDIDATES]; /* as each row began; 0 once it is taken */
  size_t taken[MOST_TERMS];
  membership found;
} selection;

static void take_out(const selection *self, size_t taken, double *row) {
  const double *own = self->rows + taken * self->length;
  size_t n = self->from->count;
  add_multiple(row, -dot(row, own, n) / dot(own, own, n), own, self->length);
}

static void offer(selection *self, monomial term) {
  const evidence *from = self->from;
  self->rows = reallocate(self->rows, self->count + 1, self->length * sizeof(double));
  double *row = memset(self->rows + self->count * self->length, 0, self->length * sizeof *row);
  for (size_t i = 0; i < from->count; i++)
    row[i] = self->weights[i] *
             product_at(from->prior, &term, self->read, from->points + i * from->prior->dimension);
  self->squares[self->count] = dot(row, row, from->count);
  self->candidates[self->count++] = term;
  for (size_t k = 0; k < self->found.term_count; k++)
    take_out(self, self->taken[k], row);
}

/* A level may have a term times any root from `first` on. */
static void offer_products(selection *self, monomial term, size_t first) {
  const evidence *from = self->from;
  if (self->read != value_at || term.degree++ == MOST_FACTORS)
    return;
  for (size_t k = first; k < from->prior->dimension; k++)
    if (from->is_root[k] && !from->depends[k][self->member]) {
      term.factors[term.degree - 1] = (uint8_t)k;
      offer(self, term);
    }
}

static void take(selection *self, size_t index) {
  size_t place = self->found.term_count++;
  self->found.terms[place] = self->candidates[self->taken[place] = index];
  self->rows[index * self->length + self->from->count + place] = 1;
  self->squares[index] = 0;
  take_out(self, index, self->rest);
  for (size_t k = 0; k < self->count; k++)
    if (self->squares[k])
      take_out(self, index, self->rows + k * self->length);
  if (self->candidates[index].degree > 1)
    offer_products(self, self->candidates[index], 0);
}

/* The candidate that gains most; or 0, the constant, if none gains enough. */
static size_t best_candidate(const selection *self) {
  const double round_off = 1e-20; /* of a square */
  size_t n = self->from->count, best = 0;
  double most = least_gain * dot(self->rest, self->rest, n);
  for (size_t k = 0; k < self->count; k++) {
    const double *row = self->rows + k * self->length;
    double square = dot(row, row, n), gain = pow(dot(row, self->rest, n), 2) / square;
    if (self->squares[k] && square > round_off * self->squares[k] && gain > most)
      most = gain, best = k;
  }
  return best;
}

/* Of the column, on the unknowns that do not depend on j. Each point counts in the deviations of
 * `weighing`. */
static membership regress(const evidence *from, size_t j, const membership *weighing,
                          reading *read) {
  size_t d = from->prior->dimension, n = from->count;
  selection self = {from, read, j, n + MOST_TERMS, 0, allocate(2 * n + MOST_TERMS, sizeof(double))};
  self.rest = self.weights + n;
  for (size_t i = 0; i < n; i++) {
    self.weights[i] = exp(-log_deviation_of(from->prior, weighing, from->points + i * d));
    self.rest[i] = self.weights[i] * from->column[i];
  }
  offer(&self, (monomial){0});
  for (size_t k = 0; k < d; k++)
    if (!from->depends[k][j]) {
      offer(&self, (monomial){1, {(uint8_t)k}});
      offer_products(&self, (monomial){1, {(uint8_t)k}}, from->is_root[k] ? k : d);
    }
  take(&self, 0);
  for (size_t next; self.found.term_count < MOST_TERMS && (next = best_candidate(&self));)
    take(&self, next);
  for (size_t k = 0; k < self.found.term_count; k++)
    self.found.slopes[k] = -self.rest[n + k];
  free(self.weights);
  free(self.rows);
  return self.found;
}

/* Its terms are deviations or variances, or the inverses of those, so powers come in halves. */
static void fit_scale(const evidence *from, size_t j, membership *own) {
  log_distances(from, j, own);
  membership found = regress(from, j, &(membership){0}, log_scale_at);
  memset(own->powers, 0, sizeof own->powers);
  for (size_t k = 1; k < found.term_count; k++)
    own->powers[*found.terms[k].factors] = round(2 * found.slopes[k]) / 2;
}

static void fit_level(const evidence *from, size_t j, membership *own) {
  for (size_t i = 0; i < from->count; i++)
    from->column[i] = value_at(from->prior, from->points + i * from->prior->dimension, j);
  *own = regress(from, j, own, value_at);
}

/* Returns the log of the slope of the point's coordinate with respect to u. */
static double to_u(const prior *before, size_t j, const membership *own, const double *point,
                   double *u) {
  const unknown *each = &before->unknowns[j];
  if (!own->term_count) {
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
      turns += turn && turn == turns; /* each turn sees deeper into a long neck */
    }
  }
  return plain - least;
}

static void add_dependence(evidence *self, size_t j, size_t on) {
  for (size_t a = 0; a < self->prior->dimension; a++)
    for (size_t b = 0; self->depends[a][j] && b < self->prior->dimension; b++)
      self->depends[a][b] |= self->depends[on][b];
}

double hierarchy_power(const hierarchy *self, size_t j) {
  double sum = 0;
  for (size_t k = 0; k < self->prior->dimension; k++)
    sum += self->of[k].powers[j];
  return sum;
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
  for (size_t i = 0; i < d; i++)
    from.is_root[order[i].sample] = i + MOST_ROOTS >= d;
  for (size_t i = 0; i < d; i++) {
    size_t j = order[i].sample;
    choose(&from, j, TURNS, &self->of[j]);
    for (const monomial *term = self->of[j].terms;
         term < self->of[j].terms + self->of[j].term_count; term++)
      for (size_t k = 0; k < term->degree; k++)
        add_dependence(&from, j, term->factors[k]);
    for (size_t k = 0; k < d; k++)
      if (self->of[j].powers[k])
        add_dependence(&from, j, k);
  }
  self->scale_count = 0;
  for (size_t j = 0; j < d; j++) {
    keys[j] = 0;
    for (size_t k = 0; k < d; k++)
      keys[j] += from.depends[j][k];
    /* A scale whose lower end has not been reached looks like a member of a constant level. */
    if (hierarchy_power(self, j) && keys[j] == 1)
      self->of[j] = (membership){0};
    if (hierarchy_power(self, j) && !self->of[j].term_count)
      self->scales[self->scale_count++] = j;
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
        own->term_count
            ? (level_of(before, own, point) + u[*j] * exp(log_deviation_of(before, own, point))) /
                  each->unit
            : marginal_from_normal(&each->marginal, u[*j]);
  }
}

/* Of u[j], under the parameter's own prior. */
static double own_log_density(const hierarchy *self, size_t j, const double *u,
                              const double *point) {
  const unknown *each = &self->prior->unknowns[j];
  if (!self->of[j].term_count)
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
