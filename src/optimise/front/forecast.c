#include "optimise/front/forecast.h"

#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>

enum { MOST_FITTED = 3 * MOST_IN_MODEL, MOST_FAILED = 32, LOOKED_AT_PER_POINT = 3 };

/* Our own, tuned on the tuned half of the benchmark. How many points are fitted: */
static const double points_per_term = 1.3;
enum { SPARE_POINTS = 6, MORE_IN_NOISE = 4, USUAL_MOST = 80 };
/* The length over which a Hessian changes, in z. */
static const double smoothness = 3;
/* A point is left out if it is within this part of its distance from one that is in. */
static const double crowding = 0.1;
/* Another choice is as far away as this many units. */
static const double choice_distance = 1;

typedef struct {
  const point_table *table;
  size_t row;
} neighbour;

static size_t dimension_of(const forecast *self) {
  return self->settings->space.dimension;
}

static size_t terms_of(const forecast *self) {
  return self->count + 1 + dimension_of(self);
}

void forecast_locate(const forecast *self, const void *values, double *z) {
  const search_space *space = &self->settings->space;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++) {
    const axis *along = &space->axes[j];
    *z++ = axis_distance(along, space_on_own_scale(space, along, self->centre),
                         space_on_own_scale(space, along, values)) /
           (self->radius * self->units[j]);
  }
  for (size_t j = 0; j < space->counts[CHOICES]; j++) {
    size_t position = space->choice_positions[j];
    bool differs = type_read(space->field->type, values, position) !=
                   type_read(space->field->type, self->centre, position);
    *z++ = differs * choice_distance / self->radius;
  }
}

void forecast_settle(const forecast *self, double *z, void *values) {
  const search_space *space = &self->settings->space;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++)
    space_move(space, &space->axes[j], self->centre, z[j] * self->radius * self->units[j], values);
  space_reset_inactive(space, values);
  forecast_locate(self, values, z);
}

/* In search coordinates, which are at hand, and differ from z only close to a bound. */
static void measure_distances(const point_table *table, const double *centre, const double *units,
                              double *squares) {
  const search_space *space = &table->settings->space;
  size_t numbers = space->counts[NUMBERS], choices = space->counts[CHOICES];
  for (size_t j = 0; j < numbers; j++) {
    const double *column = table->coordinates[NUMBERS] + j;
    double per_unit = 1 / units[j];
    for (size_t row = 0; row < table->count; row++) {
      double gap = axis_distance(&space->axes[j], centre[j], column[row * numbers]) * per_unit;
      squares[row] += gap * gap;
    }
  }
  for (size_t cell = 0; cell < table->count * choices; cell++)
    if (table->coordinates[CHOICES][cell] != centre[numbers + cell % choices])
      squares[cell / choices] += choice_distance * choice_distance;
}

/* Lists up to `most`, the nearest first. Under noise the members' outputs are made of the recent
 * ones, and are left out. */
static size_t find_nearest(const forecast *self, const evaluator *known, const point_table *members,
                           size_t most, neighbour *found) {
  const search_space *space = &self->settings->space;
  const point_table *recent = &known->archive.recent;
  size_t count = recent->count + (known->answer.noisy ? 0 : members->count);
  double centre[MOST_IN_MODEL], *squares = allocate(count, sizeof *squares);
  space_encode(space, self->centre, centre, centre + space->counts[NUMBERS]);
  measure_distances(recent, centre, self->units, squares);
  if (count > recent->count)
    measure_distances(members, centre, self->units, squares + recent->count);
  ranked *order = allocate(most, sizeof *order);
  most = rank_least(squares, count, most, order);
  for (size_t i = 0; i < most; i++)
    found[i] = order[i].sample < recent->count
                   ? (neighbour){recent, order[i].sample}
                   : (neighbour){members, order[i].sample - recent->count};
  free(order);
  free(squares);
  return most;
}

/* A cluster, such as a descent leaves, tells no more from afar than one of its points does. */
static bool is_crowded(const forecast *self, const double *z) {
  size_t d = dimension_of(self);
  double apart = crowding * crowding * dot(z, z, d);
  for (size_t i = self->count; i-- > 0;)
    if (square_between(z, self->points + i * d, d) <= apart)
      return true;
  return false;
}

/* Moves the rows that it takes to the front of the list. */
static void gather(forecast *self, neighbour *found, size_t count, size_t most, bool is_noisy) {
  size_t d = dimension_of(self);
  double *failed = self->points + most * d;
  for (size_t i = 0; i < count && self->count < most; i++) {
    const point_table *table = found[i].table;
    double *z = self->points + self->count * d;
    forecast_locate(self, point_values(table, found[i].row), z);
    if (!point_has_outputs(table, found[i].row)) {
      if (self->failures < MOST_FAILED)
        memcpy(failed + d * self->failures++, z, d * sizeof *z);
    } else if (is_noisy || !is_crowded(self, z)) {
      found[self->count++] = found[i];
    }
  }
  memmove(self->points + self->count * d, failed, self->failures * d * sizeof *failed);
}

static double length_of(const forecast *self, size_t point) {
  const double *z = self->points + point * dimension_of(self);
  return sqrt(dot(z, z, dimension_of(self)));
}

/* Under noise each output takes the amount that makes its values likeliest, which may be none. */
static bool fit_outputs(forecast *self, const neighbour *found, bool is_noisy) {
  const double ratios[] = {0, 0.03, 0.15, 0.6, 3};
  size_t outputs = self->settings->outputs_told, count = self->count, terms = terms_of(self);
  double freedom = (double)count - (double)dimension_of(self) - 1, variances[MOST_FITTED];
  double *scores = allocate(outputs, sizeof *scores), *tried = self->terms;
  bool has_fit = false;
  for (size_t k = 0; k < (is_noisy && freedom >= 3 ? COUNT_OF(ratios) : 1); k++) {
    for (size_t i = 0; i < count; i++)
      variances[i] = ratios[k] * ratios[k];
    if (!taylor_weigh(&self->fit, smoothness, variances))
      continue;
    for (size_t output = 0; output < outputs; output++) {
      double base = point_outputs(found->table, found->row)[output];
      for (size_t i = 0; i < count; i++)
        tried[i] = point_outputs(found[i].table, found[i].row)[output] - base;
      double misfit = fmax(taylor_coefficients(&self->fit, tried), DBL_MIN);
      double score = freedom * log(misfit) + self->fit.log_determinant;
      tried[count] += base;
      if (!has_fit || score < scores[output]) {
        memcpy(self->coefficients + output * terms, tried, terms * sizeof *tried);
        scores[output] = score;
      }
    }
    has_fit = true;
  }
  free(scores);
  return has_fit;
}

static size_t points_for(size_t d, bool is_noisy) {
  size_t wanted = (size_t)(points_per_term * (double)quadratic_terms(d)) + SPARE_POINTS;
  return smaller(wanted * (is_noisy ? MORE_IN_NOISE : 1), larger(USUAL_MOST, 3 * d));
}

static bool fit_gathered(forecast *self, const neighbour *found, bool is_noisy) {
  size_t d = dimension_of(self);
  if (self->count < d + 2 || !(length_of(self, self->count / 2) > 0))
    return false;
  self->radius = length_of(self, self->count / 2);
  scale(self->points, 1 / self->radius, (self->count + self->failures) * d);
  self->reach = is_noisy ? 1 : length_of(self, d);
  self->coefficients =
      allocate_aligned(self->settings->outputs_told * terms_of(self), sizeof(double));
  self->terms = allocate_aligned(terms_of(self), sizeof(double));
  taylor_create(&self->fit, self->points, self->count, d);
  return fit_outputs(self, found, is_noisy);
}

bool forecast_fit(forecast *self, const evaluator *known, const point_table *members,
                  const void *centre, const double *units) {
  const search_settings *settings = known->settings;
  size_t d = settings->space.dimension;
  bool is_noisy = known->answer.noisy;
  *self = (forecast){settings, centre, units, 1};
  if (!settings->fits_models)
    return false;
  size_t most = points_for(d, is_noisy);
  neighbour *found = allocate(LOOKED_AT_PER_POINT * most, sizeof *found);
  self->points = allocate_aligned((most + MOST_FAILED) * d, sizeof(double));
  gather(self, found, find_nearest(self, known, members, LOOKED_AT_PER_POINT * most, found), most,
         is_noisy);
  bool has_fit = fit_gathered(self, found, is_noisy);
  free(found);
  return has_fit;
}

void forecast_destroy(forecast *self) {
  taylor_destroy(&self->fit);
  free(self->points);
  free(self->coefficients);
  free(self->terms);
}

void forecast_predict(const forecast *self, const double *z, double *outputs) {
  size_t terms = terms_of(self);
  taylor_terms(&self->fit, z, self->terms);
  for (size_t i = 0; i < self->settings->outputs_told; i++)
    outputs[i] = dot(self->coefficients + i * terms, self->terms, terms);
}

const double *forecast_slopes(const forecast *self, size_t output) {
  return self->coefficients + output * terms_of(self) + self->count + 1;
}

/* One failure among good points may be chance, so it takes two of the three nearest. */
bool forecast_expects_failure(const forecast *self, const double *z) {
  enum { VOTERS = 3 };
  size_t d = dimension_of(self), count = self->count + self->failures, votes = 0;
  if (self->failures < 2)
    return false;
  double squares[MOST_FITTED + MOST_FAILED];
  for (size_t i = 0; i < count; i++)
    squares[i] = square_between(z, self->points + i * d, d);
  ranked nearest[VOTERS];
  for (size_t i = rank_least(squares, count, VOTERS, nearest); i-- > 0;)
    votes += nearest[i].sample >= self->count;
  return 2 * votes > VOTERS;
}
