#include "optimise/local/survey.h"

#include "numerics/algebra.h"
#include "optimise/local/grain.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RUNGS = 12, MOST_LENGTHENED = 2 };

/* Our own, tuned on Moré and Wild's problems. An arm will do once two curvatures agree to this
 * part. */
static const double agreement = 0.5;
/* It is too long if the loss would fall, or does rise, by so many times its size; it then shrinks
 * by this at least. */
static const double most_gain = 10, most_rise = 1e3, least_shrinking = 0.2;
/* In arms: the furthest that a minimum is taken to be, and the longest radius. */
static const double furthest_minimum = 2.5, longest_radius = 3;
/* A radius goes as this power of the rise. A fit's is less, since its slopes change quickly. */
static const double power_in_loss = 0.5, power_in_fit = 0.25;

void survey_create(survey *self, size_t most) {
  *self =
      (survey){0, allocate(3 * most, sizeof(double)), .moves = allocate(2 * most, sizeof(int64_t))};
  self->curvatures = self->arms + most;
  self->slopes = self->curvatures + most;
  self->is_open = self->moves + most;
}

void survey_destroy(survey *self) {
  free(self->arms);
  free(self->moves);
}

void survey_bind(survey *self, const region *around, archive *store) {
  size_t n = (size_t)around->count;
  archive_integer(store, "cns/survey/rung", &self->rung);
  archive_reals(store, "cns/survey/arms", self->arms, n);
  archive_reals(store, "cns/survey/curvatures", self->curvatures, n);
  archive_reals(store, "cns/survey/slopes", self->slopes, n);
  archive_bind(store, "cns/survey/moves", DSML_I64, 1, &n, self->moves);
  archive_bind(store, "cns/survey/is_open", DSML_I64, 1, &n, self->is_open);
}

void survey_begin(survey *self, const region *around) {
  self->rung = 0;
  for (size_t j = 0; j < (size_t)around->count; j++) {
    self->arms[j] = region_extent(around, j);
    self->curvatures[j] = self->slopes[j] = NAN;
    self->moves[j] = 0;
    self->is_open[j] = true;
  }
}

/* Near a bound both lie on the other side. */
static void place_arm(const survey *self, const region *around, size_t j, int side, void *values) {
  const axis *along = region_axis(around, j);
  double offset[MOST_IN_MODEL] = {0}, x = region_position(around, j);
  double up = fmin(self->arms[j], along->high - x), down = fmin(self->arms[j], x - along->low);
  offset[j] = side            ? (down < up / 4   ? up / 2
                                 : up < down / 4 ? -down / 2
                                                 : -down)
              : up < down / 4 ? -down
                              : up;
  region_point_at(around, offset, values);
}

void survey_place(const survey *self, const region *around, bool both_sides, point_table *probes) {
  void *values = allocate(1, probes->settings->space.field->bytes);
  for (int side = 0; side <= both_sides; side++)
    for (size_t j = 0; j < (size_t)around->count; j++)
      if (self->is_open[j]) {
        place_arm(self, around, j, side, values);
        points_add_values(probes, values, FROM_LOCAL);
      }
  free(values);
}

typedef struct {
  double at, rise; /* the rise is NAN if the point failed */
  double change;   /* the length of that in a fit's residuals */
} arm_end;

static arm_end read_arm(const survey *self, const region *around, size_t j, int side,
                        size_t centre) {
  const point_table *recent = &around->known->archive.recent;
  void *values = allocate(1, recent->settings->space.field->bytes);
  double offset[MOST_IN_MODEL];
  place_arm(self, around, j, side, values);
  region_offset(around, values, offset);
  size_t row = recent_find(recent, values);
  free(values);
  if (row == NO_POINT || !isfinite(recent->losses[row]))
    return (arm_end){offset[j], NAN, NAN};
  arm_end end = {offset[j], recent->losses[row] - recent->losses[centre]};
  const double *own = point_residuals(recent, row), *base = point_residuals(recent, centre);
  for (size_t k = 0; own && base && k < points_residual_count(recent); k++)
    end.change += (own[k] - base[k]) * (own[k] - base[k]);
  end.change = sqrt(end.change);
  return end;
}

/* Through the centre and both ends. Without one of them it is a line. */
static void fit_parabola(survey *self, size_t j, const arm_end *ends) {
  double first = ends[0].rise / ends[0].at, second = ends[1].rise / ends[1].at;
  double half = (first - second) / (ends[0].at - ends[1].at);
  self->slopes[j] = isfinite(half) ? first - half * ends[0].at : isfinite(first) ? first : second;
  self->curvatures[j] = isfinite(half) ? 2 * half : 0;
}

static double gain_along(const survey *self, size_t j) {
  double slope = fabs(self->slopes[j]), curvature = self->curvatures[j], arm = self->arms[j];
  return curvature * arm > slope ? slope * slope / (2 * curvature)
                                 : slope * arm - curvature * arm * arm / 2;
}

/* These two return the factor for the next arm, which is 1 if this one will do. */
static double judge_loss(survey *self, const region *around, size_t j, size_t centre,
                         double noise) {
  const arm_end ends[] = {read_arm(self, around, j, 0, centre),
                          read_arm(self, around, j, 1, centre)};
  double loss = fabs(around->known->archive.recent.losses[centre]), before = self->curvatures[j];
  double most = fmax(fabs(ends[0].rise), fabs(ends[1].rise));
  if (isnan(most))
    return 0.1;
  fit_parabola(self, j, ends);
  if (most <= noise)
    return 30;
  if (fabs(self->curvatures[j] / before - 1) < agreement)
    return 1;
  /* Equal ends may both be on a plateau, far outside the valley. */
  if (fabs(ends[0].rise - ends[1].rise) <= fmax(1e-9 * most, noise) && most > 10 * noise)
    return self->moves[j] < 0 ? 0.01 : 0.1;
  /* A loss is seldom far below 0, nor is the start far better than all around it. */
  bool overshoots = loss > 0 && (gain_along(self, j) > most_gain * loss ||
                                 fmin(ends[0].rise, ends[1].rise) > most_rise * loss);
  return overshoots && ends[0].rise + ends[1].rise > 0
             ? fmin(fmax(pow(loss / most, 0.25), 1e-3), least_shrinking)
             : 1;
}

static double judge_fit(survey *self, const region *around, size_t j, size_t centre, double noise) {
  arm_end end = read_arm(self, around, j, 0, centre);
  double size = sqrt(around->known->archive.recent.losses[centre]);
  if (isnan(end.change))
    return 0.1;
  double slope = end.change / fabs(end.at), before = self->slopes[j];
  self->slopes[j] = slope;
  self->curvatures[j] = 2 * slope * slope;
  if (end.change <= noise)
    return 30;
  if (end.change <= size || fabs(slope / before - 1) < 0.2 || !(size > 0))
    return 1;
  return slope > 5 * before ? 0.01 : fmin(fmax(0.3 * size / end.change, 1e-3), 0.1);
}

/* The least arm that moves its number by a good many steps of the grid, or of round-off. */
static double least_arm(const region *around, size_t j) {
  const axis *along = region_axis(around, j);
  double x = region_position(around, j);
  double precision = space_precision(&around->known->settings->space);
  return along->steps.step ? 2 * axis_cell(along, x) : 1e3 * precision * fabs(x);
}

bool survey_read(survey *self, const region *around, bool both_sides) {
  const point_table *recent = &around->known->archive.recent;
  size_t centre = recent_find(recent, around->centre);
  double noise = 2 * grain_of_repeats(recent, recent->losses[centre]).least *
                 (both_sides ? 1 : sqrt((double)points_residual_count(recent)));
  bool has_ended = true;
  self->rung++;
  for (size_t j = 0; j < (size_t)around->count; j++) {
    if (!self->is_open[j])
      continue;
    const axis *along = region_axis(around, j);
    double factor = (both_sides ? judge_loss : judge_fit)(self, around, j, centre, noise);
    double arm = fmax(fmin(self->arms[j] * factor, axis_range(along) / (along->period ? 4 : 2)),
                      least_arm(around, j));
    bool turns_back = (factor - 1) * (double)self->moves[j] < 0;
    self->is_open[j] = factor != 1 && fabs(log(arm / self->arms[j])) > 0.5 && !turns_back &&
                       self->rung <= (factor > 1 ? MOST_LENGTHENED : MOST_RUNGS);
    if (self->is_open[j]) {
      self->arms[j] = arm;
      self->moves[j] = factor > 1 ? 1 : -1;
    }
    has_ended &= !self->is_open[j];
  }
  return has_ended;
}

/* Each radius is such that the loss curves alike along all, within limits: no longer than a few
 * arms, and for the typical number about one. */
double survey_shape(const survey *self, region *around) {
  const search_settings *settings = around->known->settings;
  size_t n = (size_t)around->count;
  bool is_fit = settings->system->has_residuals;
  double rises[MOST_IN_MODEL], radii[MOST_IN_MODEL] = {0};
  ranked order[MOST_IN_MODEL];
  for (size_t j = 0; j < n; j++) {
    double arm = self->arms[j], bend = fabs(self->curvatures[j]) * arm * arm;
    rises[j] = fmax(is_fit ? bend : fmax(bend, fabs(self->slopes[j]) * arm / furthest_minimum), 0);
  }
  rank_losses(rises, n, order);
  size_t blind = 0;
  while (blind + 1 < n && !order[blind].loss)
    blind++;
  double typical = fmax(order[blind + (n - blind - 1) / 2].loss, DBL_MIN);
  for (size_t j = 0; j < n; j++) {
    double factor = rises[j] ? pow(typical / rises[j], is_fit ? power_in_fit : power_in_loss) : 1;
    radii[around->moved[j]] = self->arms[j] * fmin(factor, longest_radius);
  }
  region_begin(around, around->centre, radii);
  return typical;
}
