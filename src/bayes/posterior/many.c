/* The posterior of many parameters, for a model whose residuals are nearly linear in them.
 *
 *   measure the residuals' slopes at the centre, which gives a Gaussian posterior
 *   score a few draws from it; if their weights are uneven and its mean is far from the centre,
 *     move the centre towards the mean, as far as is best, and measure again
 *   draw in mirrored pairs, and weigh each draw by the true density, until that is precise enough
 */
#include "base/moments.h"
#include "base/noise.h"
#include "base/pcg.h"
#include "base/text.h"
#include "bayes/posterior/doubts.h"
#include "bayes/posterior/linearised.h"
#include "bayes/posterior/method.h"
#include "numerics/algebra.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

enum { SLOPES, PILOT, STRIDES, DRAWS, STUCK };
/* The constants are our own. Draws are made a block at a time, whatever the rounds, since the bits
 * of a product depend on its shape. */
enum { BLOCK = 64, STRIDES_TRIED = 8, MOST_FITS = 30 };
/* Deviations of the log weights: one that needs no better centre, and one that is of no use. */
static const double even_enough = 0.3, hopeless = 3;
/* A centre is near the mean within this part of a draw's squared distance. */
static const double near_enough = 0.05;

typedef struct {
  const posterior_settings *settings;
  scorer *model;
  linearised fit;
  int64_t stage, fits, told, end; /* the last two count the stage's points */
  int64_t has_converged;
  double *steps;       /* of the differences, or towards the mean */
  row_table residuals; /* at the centre, and then one step along each coordinate */
  row_table scores;    /* of the strides or the draws: the loss, and the depth or the log weight */
  row_table drawn;     /* the draws' points, which are not saved */
} many;

static size_t dimension_of(const many *self) {
  return self->fit.dimension;
}

static double bytes(const posterior_settings *settings, size_t dimension) {
  double d = (double)dimension;
  return sizeof(double) * d * (10 * d + (double)settings->patience);
}

static void enter(many *self, int64_t next, size_t count) {
  self->stage = next;
  self->told = 0;
  self->end = (int64_t)count;
  self->scores.count = self->residuals.count = self->drawn.count = 0;
}

static double inside(const marginal *own, double from, double to) {
  return to >= own->high ? (from + own->high) / 2 : to <= own->low ? (from + own->low) / 2 : to;
}

/* A step is a small part of a deviation, towards the further bound. */
static void measure_slopes(many *self) {
  const double first_step = 1e-3, later_step = 0.1;
  const linearised *fit = &self->fit;
  size_t d = dimension_of(self);
  for (size_t j = 0; j < d; j++) {
    const marginal *own = &self->model->prior->unknowns[j].marginal;
    double x = fit->centre[j], variance = 0;
    for (size_t k = 0; self->fits && k < d; k++)
      variance +=
          pow(fit->axes[k * d + j], 2) / (fit->information[k] * exp(-2 * fit->log_noise) + 1);
    double step = self->fits ? fmin(later_step * sqrt(variance), first_step) : first_step;
    self->steps[j] = inside(own, x, x + (own->high - x < x - own->low ? -step : step)) - x;
  }
  enter(self, SLOPES, d + 1);
}

static void *create(const posterior_settings *settings, scorer *model) {
  size_t d = model->prior->dimension;
  many *self = allocate(1, sizeof *self);
  *self =
      (many){settings, model, .steps = allocate(d, sizeof(double)), .scores = {2}, .drawn = {d}};
  linearised_create(&self->fit, model);
  for (size_t j = 0; j < d; j++)
    self->fit.centre[j] = settings->start
                              ? settings->start[j]
                              : marginal_from_normal(&model->prior->unknowns[j].marginal, 0);
  measure_slopes(self);
  return self;
}

static void destroy(void *state) {
  many *self = state;
  linearised_destroy(&self->fit);
  free(self->steps);
  free(self->residuals.values);
  free(self->scores.values);
  free(self->drawn.values);
  free(self);
}

static void bind(void *state, archive *store) {
  many *self = state;
  linearised_bind(&self->fit, store);
  ARCHIVE_MEMBERS(store, "posterior/linear", MEMBER(self, stage), MEMBER(self, fits),
                  MEMBER(self, told), MEMBER(self, end), MEMBER(self, has_converged));
  archive_reals(store, "posterior/linear/steps", self->steps, dimension_of(self));
  self->residuals.width = (size_t)self->model->residual_count;
  rows_bind(&self->residuals, store, "posterior/linear/residuals");
  rows_bind(&self->scores, store, "posterior/linear/scores");
  size_t rows = self->stage == SLOPES ? self->residuals.count : self->scores.count;
  if ((size_t)self->told != rows || self->told > self->end ||
      (self->stage == SLOPES && (size_t)self->end != dimension_of(self) + 1))
    archive_reject(store, "posterior/linear/told");
}

static void fill_normals(const many *self, size_t number, double *normals) {
  uint64_t key = key_child(scorer_key(self->model, KEY_DRAWS), (uint64_t)self->fits);
  normals_fill(key_child(key, number / 2), normals, dimension_of(self) + 1);
  scale(normals, number % 2 ? -1 : 1, dimension_of(self) + 1);
}

static void draw_up_to(many *self, size_t count) {
  size_t d = dimension_of(self), first = self->drawn.count;
  if (count <= first)
    return;
  double *normals = allocate(BLOCK * (d + 1), sizeof *normals);
  for (rows_add(&self->drawn, round_up(count, BLOCK) - first); first < count; first += BLOCK) {
    for (size_t i = 0; i < BLOCK; i++)
      fill_normals(self, first + i, normals + i * (d + 1));
    linearised_draw(&self->fit, normals, BLOCK, rows_at(&self->drawn, first));
  }
  free(normals);
}

static void place(const many *self, size_t number, double *point) {
  size_t d = dimension_of(self);
  memcpy(point, self->fit.centre, d * sizeof *point);
  if (self->stage == SLOPES && number)
    point[number - 1] += self->steps[number - 1];
  for (size_t j = 0; self->stage == STRIDES && number && j < d; j++)
    point[j] = inside(&self->model->prior->unknowns[j].marginal, point[j],
                      point[j] + ldexp(self->steps[j], 1 - (int)number));
}

static bool propose(void *state, error *err) {
  many *self = state;
  size_t d = dimension_of(self), first = (size_t)self->told, count = (size_t)self->end - first;
  if (self->stage == PILOT || self->stage == DRAWS) {
    draw_up_to(self, first + count);
    return scorer_add(self->model, rows_at(&self->drawn, first), count, SIZE_MAX, err);
  }
  double *points = allocate(count * d, sizeof *points);
  for (size_t i = 0; i < count; i++)
    place(self, first + i, points + i * d);
  self->model->trial.wants_residuals = self->stage == SLOPES;
  bool ok = scorer_add(self->model, points, count, SIZE_MAX, err);
  free(points);
  return ok;
}

static size_t whole_rounds(const many *self, size_t count) {
  return round_up(count, self->settings->width * (1 + self->settings->width % 2));
}

/* A step that failed leaves its parameter to the prior. */
static void take_slopes(many *self) {
  size_t n = self->residuals.width;
  const double *centre = self->residuals.values;
  for (size_t j = 0; j < dimension_of(self); j++) {
    double *row = rows_at(&self->residuals, 1 + j);
    for (size_t i = 0; i < n; i++)
      row[i] = isnan(row[i]) || !self->steps[j] ? 0 : (row[i] - centre[i]) / self->steps[j];
  }
  self->fits++;
  bool ok = !isnan(*centre) && linearised_fit(&self->fit, centre, rows_at(&self->residuals, 1));
  enter(self, ok ? PILOT : STUCK, whole_rounds(self, BLOCK / 2));
}

static void take_strides(many *self) {
  size_t best = 0;
  for (size_t i = 1; i < self->scores.count; i++)
    best = rows_at(&self->scores, i)[1] < rows_at(&self->scores, best)[1] ? i : best;
  if (!best) {
    enter(self, DRAWS, whole_rounds(self, BLOCK));
    return;
  }
  double *point = allocate(dimension_of(self), sizeof *point);
  place(self, best, point);
  memcpy(self->fit.centre, point, dimension_of(self) * sizeof *point);
  free(point);
  measure_slopes(self);
}

/* Infinite if nearly all draws were impossible. */
static double unevenness(const many *self) {
  moments logs = {0};
  for (size_t i = 0; i < self->scores.count; i++)
    moments_add(&logs, rows_at(&self->scores, i)[1]);
  return (size_t)logs.count > self->scores.count / 16 ? sqrt(logs.squares / (double)logs.count)
                                                      : INFINITY;
}

typedef struct {
  double *weights, effective, log_sum, pareto_k;
  bool is_heavy;
} weighed_draws;

static weighed_draws weigh(const many *self) {
  size_t n = self->stage == SLOPES || self->stage == STRIDES ? 0 : self->scores.count;
  weighed_draws all = {allocate(n, sizeof(double))};
  for (size_t i = 0; i < n; i++)
    all.weights[i] = rows_at(&self->scores, i)[1];
  all.effective = weights_normalise(all.weights, n, &all.log_sum);
  all.is_heavy = all.effective > 0 && weights_are_heavy(all.weights, n, &all.pareto_k);
  return all;
}

/* The standard error of means and deviations, by the delta method over pairs. The largest of so
 * many estimates is partly luck, so it counts only by what it has over the usual one. */
static double error_of(many *self, const double *weights) {
  const double luck = 1.25;
  size_t d = dimension_of(self), n = self->scores.count;
  double *means = allocate(4 * d, sizeof *means), *variances = means + d;
  double *of_means = variances + d, *of_variances = of_means + d, most = 0, usual = 0;
  draw_up_to(self, n);
  combine_rows(self->drawn.values, n, d, weights, means);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < d; j++)
      variances[j] += weights[i] * pow(rows_at(&self->drawn, i)[j] - means[j], 2);
  for (size_t i = 0; i + 1 < n; i += 2)
    for (size_t j = 0; j < d; j++) {
      double a = rows_at(&self->drawn, i)[j] - means[j],
             b = rows_at(&self->drawn, i + 1)[j] - means[j];
      of_means[j] += pow(weights[i] * a + weights[i + 1] * b, 2) / variances[j];
      of_variances[j] += pow(
          weights[i] * (a * a / variances[j] - 1) + weights[i + 1] * (b * b / variances[j] - 1), 2);
    }
  for (size_t j = 0; j < d; j++) {
    most = fmax(most, fmax(of_means[j], of_variances[j] / 4));
    usual += fmax(of_means[j], of_variances[j] / 4) / (double)d;
  }
  free(means);
  return fmax(sqrt(usual), sqrt(most) / luck);
}

static void take_draws(many *self) {
  const double to_spare = 1.05, if_heavy = 1.5;
  size_t d = dimension_of(self), n = self->scores.count;
  bool may_move = self->stage == PILOT && self->fits < MOST_FITS && unevenness(self) > even_enough;
  if (may_move && linearised_step(&self->fit, self->steps) > near_enough * (double)d) {
    enter(self, STRIDES, 1 + STRIDES_TRIED);
    return;
  }
  self->stage = unevenness(self) < hopeless ? DRAWS : STUCK;
  if (self->stage == STUCK)
    return;
  weighed_draws all = weigh(self);
  double precision = precision_among(self->settings, d);
  double shortfall = fmax(pow(error_of(self, all.weights) / precision, 2),
                          pow(self->settings->precision, -2) / all.effective);
  shortfall = fmax(shortfall, all.is_heavy ? if_heavy : 0);
  free(all.weights);
  self->has_converged = shortfall <= 1;
  /* Even weights need half as many pairs as the precision asks of single draws. */
  double wanted = fmax(fmin(to_spare * shortfall, 2) * (double)n, pow(precision, -2));
  self->end +=
      self->has_converged ? 0 : (int64_t)whole_rounds(self, larger((size_t)wanted - n, BLOCK));
}

static void note(many *self, const scored_point *scored, double *normals) {
  if (self->stage == SLOPES) {
    double *row = rows_add(&self->residuals, 1);
    for (size_t i = 0; i < self->residuals.width; i++)
      row[i] = scored->residuals ? scored->residuals[i] : NAN;
    return;
  }
  fill_normals(self, (size_t)self->told, normals);
  double *row = rows_add(&self->scores, 1);
  row[0] = scored->loss;
  row[1] = self->stage == STRIDES ? linearised_depth(&self->fit, scored)
                                  : linearised_log_weight(&self->fit, normals, scored);
}

static method_progress take(void *state, const scored_point *points, size_t count) {
  many *self = state;
  double *normals = allocate(dimension_of(self) + 1, sizeof *normals);
  self->residuals.width = (size_t)self->model->residual_count;
  if (!self->residuals.width)
    enter(self, STUCK, 0);
  for (size_t i = 0; i < count && self->stage != STUCK; i++, self->told++)
    note(self, &points[i], normals);
  free(normals);
  if (self->told == self->end && self->stage != STUCK)
    (self->stage == SLOPES    ? take_slopes
     : self->stage == STRIDES ? take_strides
                              : take_draws)(self);
  weighed_draws all = weigh(self);
  free(all.weights);
  return (method_progress){true, self->stage == DRAWS, all.effective, 1};
}

static char *fault(void *state) {
  const many *self = state;
  if (self->has_converged)
    return NULL;
  if (self->stage == STUCK && !self->scores.count)
    return text_copy(
        "the model has no residuals at the middle of the prior; give [start] a point where it has");
  if (self->stage != STUCK && self->stage != DRAWS)
    return text_copy("the fit that they begin from has not ended");
  if (!isfinite(unevenness(self)))
    return text_format(
        "with over %d parameters the posterior must lie clear of bounds and of what is "
        "impossible; try log scales",
        MOST_UNKNOWNS);
  return text_format(
      "with over %d parameters the residuals must be nearly linear over the posterior, or many "
      "samples are needed; here their log weights have a deviation of %.2g",
      MOST_UNKNOWNS, unevenness(self));
}

static method_outlook outlook(void *state) {
  const many *self = state;
  return self->has_converged                              ? METHOD_CONVERGED
         : self->stage == STUCK                           ? METHOD_HOPELESS
         : (size_t)self->told >= self->settings->patience ? METHOD_SLOW
                                                          : METHOD_GOES_ON;
}

static void fill(void *state, sample_table *into) {
  many *self = state;
  weighed_draws all = weigh(self);
  size_t n = self->scores.count, *chosen = allocate(into->count, sizeof *chosen);
  if (all.effective > 0) {
    pcg32 stream = pcg_from_key(scorer_key(self->model, KEY_SAMPLES));
    draw_up_to(self, n);
    resample(all.weights, n, 1 - pcg_uniform(&stream), chosen, into->count);
    shuffle(chosen, into->count, &stream);
    for (size_t i = 0; i < into->count; i++)
      samples_put(into, i, self->model->prior, rows_at(&self->drawn, chosen[i]),
                  *rows_at(&self->scores, chosen[i]));
    into->log_evidence = all.log_sum - log((double)n);
    into->log_evidence_error = sqrt(fmax(2 / all.effective - 2 / (double)n, 0));
    into->effective = all.effective;
    into->pareto_k = all.pareto_k;
  }
  free(chosen);
  free(all.weights);
}

static void doubts(void *state, char **text) {
  const many *self = state;
  double failed = 0;
  for (size_t i = 0; i < self->scores.count; i++)
    failed += isnan(*rows_at(&self->scores, i)) ? 1 / (double)self->scores.count : 0;
  doubts_of_failures(failed, text);
}

const posterior_method linearised_method = {create, bytes, destroy, bind, propose,
                                            take,   fault, outlook, fill, doubts};
