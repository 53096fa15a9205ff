#include "bayes/posterior/weighing.h"

#include "base/text.h"
#include "numerics/ranking.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

/* Our own. A tail must have a part of its share of the effective points that the precision asks
 * for. With less than a part of its share of those that there are, it is thin, and the next
 * proposal favours it. One that stays much thinner hides more beyond it, however many points there
 * are. */
static const double tail_share = 0.025, of_tail_wanted = 0.6, of_tail_thin = 0.5,
                    of_tail_needed = 0.25;

static double log_weight(const draw *item) {
  return item->log_prior - item->loss - item->log_own;
}

/* The stage from which on the points are worth most together. The sums are in units of the heaviest
 * weight so far, so that none overflows. */
static const stage *first_stage(const draws *scored) {
  const stage *best = draws_stage(scored);
  double top = -INFINITY, sum = 0, squares = 0, most = 0;
  for (size_t s = scored->stage_count, i = scored->count; s-- > 0;) {
    while (i > (size_t)scored->stages[s].first) {
      double own = log_weight(&scored->items[--i]);
      if (!isfinite(own))
        continue;
      double kept = exp(fmin(top - own, 0)), weight = exp(fmin(own - top, 0));
      top = fmax(top, own);
      sum = kept * sum + weight;
      squares = kept * kept * squares + weight * weight;
    }
    /* A stage that has missed the posterior adds nothing, and would dilute the evidence. */
    double effective = sum * sum / squares,
           worth = effective * sqrt(effective / (double)(scored->count - i));
    if (worth > most) {
      most = worth;
      best = &scored->stages[s];
    }
  }
  return best;
}

static double mean_log(const double *values, size_t count, double theta) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += log1p(-theta * values[i]);
  return sum / (double)count;
}

/* Zhang and Stephens, "A new and efficient estimation method for the generalized Pareto
 * distribution", 2009. */
double pareto_shape(const double *values, size_t count) {
  enum { NODES = 50 };
  double thetas[NODES], weights[NODES], log_sum, theta = 0;
  for (int j = 0; j < NODES; j++) {
    thetas[j] = 1 / values[count - 1] + (1 - sqrt(NODES / (j + 0.5))) / (3 * values[count / 4]);
    double shape = mean_log(values, count, thetas[j]);
    weights[j] = (double)count * (log(-thetas[j] / shape) - shape - 1);
  }
  bool is_known = weights_normalise(weights, NODES, &log_sum) > 0;
  for (int j = 0; j < NODES; j++)
    theta += weights[j] * thetas[j];
  return is_known ? mean_log(values, count, theta) : NAN;
}

/* The size of the tail is that of Vehtari and others. Where no one weight counts for much, its
 * shape means nothing. */
bool weights_are_heavy(const double *weights, size_t n, double *pareto_k) {
  const double most_k = 0.7, notable_share = 0.004, notable_points = 10; /* the last two our own */
  size_t count = smaller(n / 5, (size_t)(3 * sqrt((double)n)));
  ranked *order = allocate(n, sizeof *order);
  double *tail = allocate(count, sizeof *tail);
  rank_losses(weights, n, order);
  for (size_t i = 0; i < count; i++)
    tail[i] = order[n - count + i].loss - order[n - count - 1].loss;
  *pareto_k = count >= 5 ? pareto_shape(tail, count) : NAN;
  bool is_heavy =
      *pareto_k > most_k && order[n - 1].loss > fmax(notable_share, notable_points / (double)n);
  free(tail);
  free(order);
  return is_heavy;
}

/* A coordinate, or after the last the log density. */
static double quantity_of(const draws *scored, size_t index, size_t j) {
  const draw *item = &scored->items[index];
  double value =
      j < scored->prior->dimension ? draws_point(scored, index)[j] : item->log_prior - item->loss;
  return isnan(value) ? -INFINITY : value;
}

/* The fewest points from one end that hold this share of the weight. */
static tail_check tail_of(const cloud *points, const ranked *order, bool is_high, double share) {
  double sum = 0, squares = 0, edge = NAN;
  for (size_t i = 0; i < points->count && sum < share; i++) {
    const ranked *each = &order[is_high ? points->count - 1 - i : i];
    sum += points->weights[each->sample];
    squares += pow(points->weights[each->sample], 2);
    edge = each->loss;
  }
  return (tail_check){edge, sum * sum / squares};
}

/* Its value has a deviation, however long its tail. */
static bool is_boxed_log(const unknown *own) {
  return own->axis.is_log && own->marginal.family == PRIOR_UNIFORM;
}

/* The larger standard error of a parameter's mean and deviation, by the delta method. Far values
 * are drawn in, since a posterior need have no deviation. `values` gets the points' shares of the
 * variance. */
static double error_of(const cloud *points, const ranked *order, const unknown *own,
                       double *values) {
  /* In ranges between the quartiles; our own. */
  bool is_wild = own->axis.is_log || own->marginal.family == PRIOR_STUDENT;
  double farthest = is_boxed_log(own) ? 1e6 : is_wild ? 8 : 50;
  double marks[] = {tail_of(points, order, false, 0.25).edge,
                    tail_of(points, order, true, 0.25).edge};
  double middle = (marks[0] + marks[1]) / 2, mean = 0, variance = 0, of_mean = 0, of_variance = 0;
  for (size_t k = 0; own->axis.is_log && k < COUNT_OF(marks); k++)
    marks[k] = expm1((marks[k] - middle) * own->unit);
  double reach = farthest * (marks[1] - marks[0]);
  for (size_t i = 0; i < points->count; i++) {
    double value = own->axis.is_log ? expm1((values[i] - middle) * own->unit) : values[i] - middle;
    mean += points->weights[i] * (values[i] = fmin(fmax(value / reach, -1), 1));
  }
  for (size_t i = 0; i < points->count; i++)
    variance += points->weights[i] * pow(values[i] - mean, 2);
  for (size_t i = 0; i < points->count; i++) {
    double square = pow(values[i] - mean, 2) / variance;
    of_mean += pow(points->weights[i], 2) * square;
    of_variance += pow(points->weights[i] * (square - 1), 2);
    values[i] = isfinite(square) ? points->weights[i] * square : 0;
  }
  return sqrt(fmax(of_mean, of_variance / 4));
}

/* The effective points that a tail would have, if all were alike and just precise enough. */
static double tail_wanted(const weighing *self) {
  return of_tail_wanted * tail_share * pow(self->precision, -2);
}

static bool is_thinner(const weighing *self, size_t tail, double part) {
  return self->tails[tail].effective < part * tail_share * self->effective;
}

static void measure_margins(weighing *self, const draws *scored) {
  size_t d = scored->prior->dimension, n = self->points.count;
  double *values = allocate(n, sizeof *values);
  ranked *order = allocate(n, sizeof *order);
  self->error = 1 / sqrt(self->effective);
  for (size_t j = 0; j <= d; j++) {
    for (size_t i = 0; i < n; i++)
      values[i] = quantity_of(scored, i, j);
    rank_losses(values, n, order);
    for (size_t tail = 2 * j; tail < 2 * j + 2; tail++) {
      self->tails[tail] = tail_of(&self->points, order, tail % 2, tail_share);
      self->has_thin_tail |= is_thinner(self, tail, of_tail_thin);
      if (self->tails[tail].effective < self->tails[self->thinnest].effective)
        self->thinnest = tail;
    }
    if (j == d)
      break;
    self->error =
        fmax(self->error, error_of(&self->points, order, &scored->prior->unknowns[j], values));
    for (size_t i = 0; i < n; i++)
      if (values[i] > 0)
        self->leverages[i] = fmax(self->leverages[i], values[i] / self->points.weights[i]);
    double shape;
    self->is_heavy |= weights_are_heavy(values, n, &shape);
  }
  free(order);
  free(values);
}

static void measure_evidence(weighing *self, const draws *scored) {
  const stage *from = first_stage(scored);
  size_t first = (size_t)from->first, n = scored->count - first;
  double tried = 0, log_sum, *weights = allocate(n, sizeof *weights);
  for (const stage *each = from; each <= draws_stage(scored); each++)
    tried += (double)each->tried;
  for (size_t i = 0; i < n; i++) {
    weights[i] = log_weight(&scored->items[first + i]);
    self->failed += isnan(scored->items[first + i].loss) ? 1 / (double)n : 0;
  }
  double effective = weights_normalise(weights, n, &log_sum);
  self->log_evidence = log_sum - log(tried);
  self->log_evidence_error = sqrt(fmax(1 / effective - 1 / tried, 0));
  free(weights);
}

void weighing_create(weighing *self, const draws *scored, double precision) {
  const double if_heavy = 1.5,
               for_evidence = 1.6; /* our own; the latter in units of the precision */
  size_t n = scored->count;
  *self = (weighing){{scored->prior->dimension, n, scored->points, allocate(2 * n, sizeof(double))},
                     .log_evidence = NAN,
                     .log_evidence_error = NAN,
                     .error = INFINITY,
                     .precision = precision,
                     .shortfall = INFINITY,
                     .pareto_k = NAN};
  self->leverages = self->points.weights + n;
  self->effective = draws_weigh(scored, 1, self->points.weights);
  if (!(self->effective > 0))
    return;
  measure_evidence(self, scored);
  measure_margins(self, scored);
  self->is_heavy |= weights_are_heavy(self->points.weights, n, &self->pareto_k);
  self->shortfall = fmax(pow(self->error / precision, 2),
                         tail_wanted(self) / self->tails[self->thinnest].effective);
  self->shortfall =
      fmax(self->shortfall, pow(self->log_evidence_error / for_evidence / precision, 2));
  self->shortfall =
      fmax(self->shortfall,
           self->is_heavy || is_thinner(self, self->thinnest, of_tail_needed) ? if_heavy : 0);
}

void weighing_destroy(weighing *self) {
  free(self->points.weights);
}

bool weighing_is_in_thin_tail(const weighing *self, const draws *scored, size_t index) {
  for (size_t tail = 0; self->has_thin_tail && tail < 2 * (self->points.dimension + 1); tail++) {
    double beyond = quantity_of(scored, index, tail / 2) - self->tails[tail].edge;
    if (is_thinner(self, tail, of_tail_thin) && (tail % 2 ? beyond : -beyond) >= 0)
      return true;
  }
  return false;
}

void weighing_find_gaps(const weighing *self, const draws *scored, const row_table *trails,
                        row_table *gaps) {
  const double heavy = 0.02; /* of all the weight; our own */
  size_t d = self->points.dimension;
  for (size_t i = 0; self->effective > 0 && i < trails->count; i++) {
    const double *row = rows_at(trails, i);
    if (row[d] > self->tails[2 * d].edge &&
        draws_coverage(scored, row, row[d] - self->log_evidence) * heavy < 1)
      memcpy(rows_add(gaps, 1), row, d * sizeof *row);
  }
}

char *weighing_fault(const weighing *self, const prior *before) {
  static const char advice[] =
      "so a tail or a narrow neck may be missing; choose parameters whose spread does not depend "
      "on another's value, as in a non-centred hierarchy";
  size_t j = self->thinnest / 2;
  double wanted = pow(self->precision, -2);
  if (self->effective >= wanted / 4 && is_thinner(self, self->thinnest, of_tail_needed))
    return text_format("the %s values of %s rest on %.0f effective samples, %s",
                       self->thinnest % 2 ? "highest" : "lowest",
                       j < before->dimension ? before->unknowns[j].name : "the density",
                       floor(self->tails[self->thinnest].effective), advice);
  if (self->effective > 4 * wanted && self->error > self->precision)
    return text_copy("its tails are too long for a deviation to be found; add data, narrow the "
                     "priors, give posterior.noise if it is known, or raise posterior.precision");
  if (self->is_heavy && self->points.count > (size_t)wanted)
    return text_format("a few of them count for too much, %s", advice);
  return text_format("only %.0f of them are effective, which is too few for posterior.precision",
                     floor(self->effective));
}

/* Fisher and Yates's, inside out. */
void shuffle(size_t *items, size_t count, pcg32 *stream) {
  for (size_t i = 0; i < count; i++) {
    size_t own = items[i], place = (size_t)(pcg_uniform(stream) * (double)(i + 1));
    items[i] = items[place];
    items[place] = own;
  }
}

/* The largest error of the chosen points' means and deviations, in deviations. */
static double miss_of(const cloud *points, const double *means, const double *variances,
                      const size_t *chosen, size_t count) {
  double most = 0;
  for (size_t j = 0, d = points->dimension; j < d; j++) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
      double apart = points->points[chosen[i] * d + j] - means[j];
      sum += apart / (double)count;
      squares += apart * apart / (double)count;
    }
    most = fmax(most, fmax(fabs(sum) / sqrt(variances[j]), fabs(squares / variances[j] - 1) / 2));
  }
  return most;
}

/* Systematic resampling from the middle outwards gives the tails just their share. One far sample
 * may still make much of a deviation, so it takes the offset that keeps the moments best. */
void weighing_resample(const weighing *self, const prior *before, uint64_t key, size_t *chosen,
                       size_t count) {
  enum { OFFSETS = 32 };
  size_t n = self->points.count, d = self->points.dimension;
  const double *weights = self->points.weights;
  double *sorted = allocate(n, sizeof *sorted), least = INFINITY;
  double means[MOST_UNKNOWNS] = {0}, variances[MOST_UNKNOWNS] = {0};
  ranked *order = allocate(n, sizeof *order);
  size_t *tried = allocate(count, sizeof *tried);
  cloud values = {d, n, allocate(n * d, sizeof(double))};
  for (size_t j = 0; j < d; j++) {
    const unknown *own = &before->unknowns[j];
    double *column = values.points + j;
    for (size_t i = 0; i < n; i++) {
      double x = self->points.points[i * d + j];
      column[i * d] = is_boxed_log(own) ? exp((x - own->marginal.high) * own->unit) : x;
    }
    for (size_t i = 0; i < n; i++)
      means[j] += weights[i] * column[i * d];
    for (size_t i = 0; i < n; i++)
      variances[j] += weights[i] * pow(column[i * d] - means[j], 2);
    for (size_t i = 0; i < n; i++)
      sorted[i] = fmax(sorted[i], pow(column[i * d] - means[j], 2) / variances[j]);
  }
  rank_losses(sorted, n, order);
  for (size_t i = 0; i < n; i++)
    sorted[i] = weights[order[i].sample];
  for (int k = 0; k < OFFSETS; k++) {
    resample(sorted, n, (k + 0.5) / OFFSETS, tried, count);
    for (size_t i = 0; i < count; i++)
      tried[i] = order[tried[i]].sample;
    double miss = miss_of(&values, means, variances, tried, count);
    if (!k || miss < least)
      memcpy(chosen, tried, count * sizeof *chosen);
    least = fmin(least, miss);
  }
  pcg32 stream = pcg_from_key(key);
  shuffle(chosen, count, &stream);
  free(tried);
  cloud_destroy(&values);
  free(order);
  free(sorted);
}
