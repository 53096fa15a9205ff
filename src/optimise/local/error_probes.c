#include "optimise/local/error_probes.h"

#include "numerics/algebra.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The constants are our own, tried on NIST's regressions, whole and rounded. These are parts of a
 * coordinate's scale: the longest step, and what a value near 0 counts as. */
static const double reach = 0.3, least_size = 0.01;
/* The first step is this many times the root of a value's precision. */
static const double first_step = 4;
/* The widths of the check and of the first arms, in standard errors and at least in round-offs. */
static const double check_width = 1e-5, arm_width = 1e-3, least_round_offs = 1e5;
/* A row's error, as a part of it: what the check must show, what arms aim at, what is good enough,
 * and what will do where curvature allows no wider ones. */
static const double checked = 5e-4, aim = 1e-3, good = 3e-3, fair = 0.03;
/* The most that arms grow by in a pass, and where they have seen nothing. */
static const double growth = 30, blind_growth = 300;
/* How much more error a row may have where two parabolas agree. One of nothing but rounding or
 * curvature has more still. */
static const double leniency = 6;
enum { ARMS = 3, MOST_PASSES = FIRST_PASS_OF_ARMS + 8 };

/* They are uneven, so that a staircase does not pass for a line. */
static const double both_sides[ARMS] = {1, -0.8137, 0.4371}, one_side[ARMS] = {1, 0.6137, 0.2871};

/* What a pass has shown along one direction. The first three are lengths of residuals. */
typedef struct {
  double signal, bend, error;
  double arm; /* the first, along the row's own coordinate */
  bool failed[ARMS];
} reading;

static double precision_of(const jacobian *slopes) {
  return space_precision(&slopes->settings->space);
}

static void add_probe(error_probes *self, const jacobian *slopes, const double *step,
                      double factor) {
  point_table *points = &self->points;
  const search_space *space = &points->settings->space;
  size_t row = points_append(points, points, 0);
  for (size_t j = 0; j < slopes->dimension; j++) {
    const axis *along = jacobian_axis(slopes, j);
    if (step[j] != 0)
      space_write(space, along, axis_nearest(along, jacobian_value(slopes, j) + factor * step[j]),
                  point_values(points, row));
  }
  space_encode(space, point_values(points, row), point_coordinates(points, NUMBERS, row),
               point_coordinates(points, CHOICES, row));
}

static jacobian jacobian_at_centre(const error_probes *self) {
  const point_table *points = &self->points;
  return jacobian_create(points->settings, self->reals, point_values(points, 0),
                         points_residual_count(points));
}

void error_probes_begin(error_probes *self) {
  jacobian slopes = jacobian_at_centre(self);
  self->pass = PASS_OF_AXES;
  for (size_t j = 0; j < slopes.dimension; j++) {
    double *step = jacobian_row(&slopes, j);
    double up = jacobian_room(&slopes, j, 1), down = jacobian_room(&slopes, j, -1);
    step[j] = first_step * sqrt(precision_of(&slopes)) *
              fmax(fabs(jacobian_value(&slopes, j)), least_size * jacobian_scale(&slopes, j));
    if (jacobian_is_free(&slopes, j))
      add_probe(self, &slopes, step, up < fmin(step[j], down) ? -1 : 1);
  }
  jacobian_destroy(&slopes);
}

static void read_axes(error_probes *self, jacobian *slopes, reading *found) {
  double extent = jacobian_length(slopes, slopes->centre);
  for (size_t k = 0, probe = 1; k < slopes->dimension; k++) {
    double *row = jacobian_row(slopes, k);
    if (!jacobian_is_free(slopes, k))
      continue;
    found[k].failed[0] = !jacobian_read(slopes, &self->points, probe++, row);
    found[k].signal = jacobian_length(slopes, row);
    found[k].arm = row[k];
    extent += row[k] != 0 ? found[k].signal * fabs(jacobian_value(slopes, k) / row[k]) : 0;
  }
  self->round_off = DBL_EPSILON * extent;
}

/* Newton's divided differences over the arms, whose lengths are read from the row's own coordinate.
 * `misses` gains the squares of the outputs' errors, and `rival` is the shorter arms' slope. */
static reading read_arms(const error_probes *self, jacobian *slopes, size_t k, size_t probe,
                         double *misses, double *rival) {
  size_t width = slopes->width;
  double *arms = allocate(ARMS * width, sizeof *arms), at[ARMS];
  reading found = {0};
  bool is_whole = true;
  for (size_t i = 0; i < ARMS; i++) {
    found.failed[i] = !jacobian_read(slopes, &self->points, probe + i, arms + i * width);
    at[i] = arms[i * width + k] / arms[k];
    is_whole &= !found.failed[i] && fabs(at[i]) > 0 && (!i || at[i] != at[i - 1]);
  }
  found.arm = arms[k];
  double *row = jacobian_row(slopes, k), *bend = arms + width, *doubt = bend + width;
  memcpy(row, arms, slopes->dimension * sizeof *row);
  if (is_whole && at[2] != 1) {
    for (size_t i = 0; i < width; i++) {
      double third = (doubt[i] / at[2] - arms[i]) / (at[2] - 1);
      bend[i] = (bend[i] / at[1] - arms[i]) / (at[1] - 1);
      doubt[i] = at[1] * (third - bend[i]) / (at[2] - at[1]);
      row[i] = arms[i] - bend[i];
      rival[i] = row[i] + (1 - at[2]) * doubt[i];
    }
    for (size_t i = slopes->dimension; i < slopes->first_residual; i++)
      misses[i] += doubt[i] * doubt[i];
    found.signal = jacobian_length(slopes, row);
    found.bend = jacobian_length(slopes, bend);
    found.error = jacobian_length(slopes, doubt);
  }
  free(arms);
  return found;
}

/* The largest multiple of a step that stays within reach, and with a sign within the bounds. */
static double room_along(const jacobian *slopes, const double *step, double sign) {
  double most = INFINITY;
  for (size_t j = 0; j < slopes->dimension; j++)
    if (step[j] != 0)
      most = fmin(most, fmin(jacobian_room(slopes, j, copysign(1, sign * step[j])),
                             reach * jacobian_scale(slopes, j)) /
                            fabs(step[j]));
  return most;
}

static double width_of(const error_probes *self, const jacobian *slopes, double in_errors) {
  double noise = slopes->settings->noise, count = (double)(slopes->width - slopes->first_residual);
  double deviation = noise > 0 ? noise : jacobian_length(slopes, slopes->centre) / sqrt(count);
  return fmax(in_errors * deviation, least_round_offs * self->round_off);
}

/* The check's step, and what the rows say that it does. */
static double *predict_check(const error_probes *self, const jacobian *slopes) {
  double *sum = allocate(slopes->width, sizeof *sum);
  for (size_t k = 0; k < slopes->dimension; k++)
    if (jacobian_is_free(slopes, k))
      add_multiple(sum, width_of(self, slopes, check_width), jacobian_row(slopes, k),
                   slopes->width);
  return sum;
}

static bool check_agrees(const error_probes *self, const jacobian *slopes,
                         const double *predicted) {
  double *miss = allocate(slopes->width, sizeof *miss);
  bool has_score = jacobian_read(slopes, &self->points, self->points.count - 1, miss);
  for (size_t i = 0; i < slopes->width; i++)
    miss[i] = fabs(miss[i] - predicted[i]) / width_of(self, slopes, check_width);
  double doubt = fmax(jacobian_length(slopes, miss), jacobian_output_error(slopes, miss));
  free(miss);
  return has_score && doubt < checked;
}

static bool is_smooth(const error_probes *self, reading found) {
  const double most_round_offs = 1e3;
  return found.error <= most_round_offs * self->round_off;
}

/* The least error of the other rows, which is what rounding alone does to this one. */
static double grain_beside(const error_probes *self, const jacobian *slopes, const reading *found,
                           size_t row) {
  double least = INFINITY;
  for (size_t k = 0; k < slopes->dimension; k++)
    if (k != row && found[k].signal > 0)
      least = fmin(least, found[k].error);
  return least < INFINITY ? fmax(least, self->round_off) : self->round_off;
}

/* How many times wider a direction's next arms should be. */
static double widening(const error_probes *self, const jacobian *slopes, const reading *all,
                       size_t k) {
  const double plainly = 3, shrinkage = 0.5;
  reading found = all[k];
  double size = slopes->sizes[k], doubt = fmax(found.error, self->round_off);
  bool is_lost = !(doubt < WORST_ROW_ERROR * size), is_curved = found.bend > plainly * doubt;
  if (self->pass >= FIRST_PASS_OF_ARMS && (found.failed[0] || found.failed[1] || found.failed[2]))
    return found.failed[0] != found.failed[1] ? 1 : 1 / growth;
  /* A level valley, if it is curved, is known to be one long before the arms are at full reach. */
  if (is_lost && is_smooth(self, found))
    return is_curved ? 1 : blind_growth;
  /* Rounding may be why the check has failed, unless the steps were wider than a standard error. */
  if (self->pass < FIRST_PASS_OF_ARMS)
    return fmax(width_of(self, slopes, arm_width) / size,
                found.signal < width_of(self, slopes, plainly) ? growth : 0);
  double wanted = fmin(doubt / size / aim, growth);
  if (doubt < good * size || !is_curved)
    return fmax(wanted, 1);
  /* The cubic term is at most about bend^2 / size, which this factor makes as large as the error.
   */
  double balanced = cbrt(doubt * size / found.bend / found.bend);
  if (balanced > 1 / shrinkage || doubt < plainly * grain_beside(self, slopes, all, k))
    return fmin(wanted, fmax(balanced, 1 / shrinkage));
  return doubt < fair * size ? 1
         : is_lost           ? fmax(balanced * shrinkage * shrinkage, 1 / growth)
                             : shrinkage;
}

/* Adds a direction's arms. Returns whether they differ from the last. */
static bool place_arms(error_probes *self, const jacobian *slopes, size_t k, reading last,
                       double factor) {
  const double alike = 1.3, lopsided = 3;
  double *step = allocate(slopes->dimension, sizeof *step);
  add_multiple(step, slopes->sizes[k], jacobian_row(slopes, k), slopes->dimension);
  if (step[k] == 0) /* too short to change its last digit */
    step[k] = sqrt(precision_of(slopes)) * jacobian_scale(slopes, k);
  double ahead = last.failed[0] && !last.failed[1] ? 0 : fmin(factor, room_along(slopes, step, 1));
  double behind =
      last.failed[1] && !last.failed[0] ? 0 : fmin(factor, room_along(slopes, step, -1));
  bool is_central = lopsided * fmin(ahead, behind) > fmax(ahead, behind);
  double length = is_central ? fmin(ahead, behind) : ahead > behind ? ahead : -behind;
  for (size_t i = 0; i < ARMS; i++)
    add_probe(self, slopes, step, length * (is_central ? both_sides : one_side)[i]);
  double change = fabs(length * step[k] / last.arm);
  free(step);
  bool has_turned = last.signal > lopsided * slopes->sizes[k];
  return has_turned || last.failed[0] || last.failed[1] || !(change < alike && change > 1 / alike);
}

/* Returns the error of the outputs' slopes, as a part of them. `parabolas` get the rows as they are
 * read, by each. */
static double read_pass(error_probes *self, jacobian *slopes, reading *found, jacobian *parabolas) {
  double *misses = allocate(slopes->width, sizeof *misses);
  bool has_arms = self->pass >= FIRST_PASS_OF_ARMS;
  if (!has_arms)
    read_axes(self, slopes, found);
  for (size_t k = 0, probe = 1; has_arms && k < slopes->dimension; k++)
    if (jacobian_is_free(slopes, k)) {
      found[k] = read_arms(self, slopes, k, probe, misses, jacobian_row(&parabolas[1], k));
      probe += ARMS;
    }
  for (size_t i = 0; i < slopes->first_residual; i++)
    misses[i] = sqrt(misses[i]);
  double output_error = jacobian_output_error(slopes, misses);
  for (size_t k = 0; k < slopes->dimension; k++) {
    slopes->errors[k] = fmax(found[k].error, self->round_off);
    if (!jacobian_is_free(slopes, k))
      jacobian_row(&parabolas[1], k)[k] = jacobian_row(slopes, k)[k] = jacobian_scale(slopes, k);
    parabolas[0].errors[k] = parabolas[1].errors[k] = slopes->errors[k] / leniency;
  }
  memcpy(parabolas->rows, slopes->rows, slopes->dimension * slopes->width * sizeof(double));
  jacobian_whiten(slopes);
  free(misses);
  return output_error;
}

/* Returns whether the axes have passed their check. Before that, it adds the check if it may. */
static bool see_to_check(error_probes *self, const jacobian *slopes) {
  bool is_possible = true;
  for (size_t k = 0; k < slopes->dimension; k++)
    is_possible &= !jacobian_is_free(slopes, k) || !jacobian_is_lost(slopes, k);
  double *predicted = predict_check(self, slopes);
  bool agrees = self->pass == PASS_OF_CHECK && check_agrees(self, slopes, predicted);
  if (self->pass == PASS_OF_AXES && is_possible && room_along(slopes, predicted, 1) >= 1)
    add_probe(self, slopes, predicted, 1);
  free(predicted);
  return agrees;
}

/* If the two give nearly the same standard errors, the first's replace *result. */
static void compare_parabolas(jacobian *parabolas, const jacobian *slopes, fit_covariance *result) {
  size_t n = slopes->dimension, limits = slopes->first_residual;
  fit_covariance each[2];
  for (int i = 0; i < 2; i++) {
    each[i] = (fit_covariance){allocate(n * n, sizeof(double)), allocate(limits, sizeof(int64_t))};
    memcpy(parabolas[i].centre, slopes->centre, slopes->width * sizeof(double));
    jacobian_whiten(&parabolas[i]);
    jacobian_conclude(&parabolas[i], &each[i]);
  }
  double apart = 0;
  for (size_t j = 0; j < n * n; j += n + 1)
    apart = fmax(apart, fabs(sqrt(each[1].covariance[j] / each[0].covariance[j]) - 1));
  /* The second has this much less of the first's error from curvature. */
  double doubt = hypot(apart / (1 - both_sides[2]), each[0].error / 2);
  bool agree = !each[0].lost && !each[1].lost && each[0].deviation > 0 && doubt < WORST_ROW_ERROR;
  if (agree) {
    fit_covariance room = *result;
    *result = each[0];
    result->covariance = memcpy(room.covariance, each[0].covariance, n * n * sizeof(double));
    result->is_held = memcpy(room.is_held, each[0].is_held, limits * sizeof(int64_t));
    result->error = fmax(doubt, good);
  }
  for (int i = 0; i < 2; i++) {
    free(each[i].covariance);
    free(each[i].is_held);
  }
}

static pass_verdict judge_pass(error_probes *self, jacobian *slopes, reading *found,
                               jacobian *parabolas, fit_covariance *result) {
  size_t count = self->points.count;
  double output_error = read_pass(self, slopes, found, parabolas);
  bool has_arms = self->pass >= FIRST_PASS_OF_ARMS;
  bool is_checked = !has_arms && see_to_check(self, slopes);
  if (self->points.count > count) {
    self->pass = PASS_OF_CHECK;
    return (pass_verdict){.goes_on = true};
  }
  pass_verdict verdict = {is_checked || (has_arms && output_error < WORST_ROW_ERROR)};
  /* A row is lost for good if no other arms would show it, and it would not matter if they did. */
  bool lost_for_good = true;
  double for_outputs = output_error > good ? fmin(output_error / aim, growth) : 0;
  self->points.count = 1;
  for (size_t k = 0; !is_checked && k < slopes->dimension; k++) {
    if (!jacobian_is_free(slopes, k))
      continue;
    double factor = widening(self, slopes, found, k);
    bool is_new = place_arms(self, slopes, k, found[k],
                             factor < 1 && has_arms ? factor : fmax(factor, for_outputs));
    verdict.goes_on |= is_new || !has_arms;
    verdict.is_sound &= !found[k].failed[0] && !found[k].failed[1] && !found[k].failed[2];
    verdict.span = fmax(verdict.span, found[k].signal);
    if (jacobian_is_lost(slopes, k))
      lost_for_good &= !is_new && slopes->sizes[k] <= width_of(self, slopes, 1) &&
                       (factor > 1 || is_smooth(self, found[k]));
  }
  jacobian_conclude(slopes, result);
  if (result->lost && verdict.is_sound)
    compare_parabolas(parabolas, slopes, result);
  result->error = fmax(result->error, output_error);
  verdict.is_sound &= !result->lost || (result->undetermined && lost_for_good);
  self->pass = has_arms ? self->pass + 1 : FIRST_PASS_OF_ARMS;
  verdict.goes_on &= self->pass < MOST_PASSES && !(verdict.is_sound && result->error < good);
  return verdict;
}

pass_verdict error_probes_conclude(error_probes *self, fit_covariance *result) {
  jacobian slopes = jacobian_at_centre(self);
  jacobian parabolas[] = {jacobian_at_centre(self), jacobian_at_centre(self)};
  reading *found = allocate(slopes.dimension, sizeof *found);
  pass_verdict verdict = {0};
  if (jacobian_read(&slopes, &self->points, 0, slopes.centre))
    verdict = judge_pass(self, &slopes, found, parabolas, result);
  self->points.count = verdict.goes_on ? self->points.count : 1;
  free(found);
  jacobian_destroy(&parabolas[0]);
  jacobian_destroy(&parabolas[1]);
  jacobian_destroy(&slopes);
  return verdict;
}
