/* The descents and the sampling know one loss, so they are given one aim after another:
 *
 *   the middle of the front, and then each of its ends, by descents
 *   from then on, to beat a member: by a descent or by the sampling, as each has been paying
 *
 * They find what is far off, or hard to reach. Beside them the infill closes the gaps, with a share
 * of the points that goes by what each has lately added to its hypervolume. */
#include "optimise/front/trade_off.h"

#include "numerics/ranking.h"
#include "optimise/front/forecast.h"

#include <stdlib.h>

/* Our own, tuned on the tuned half of the benchmark. The aims' share of the points, and the
 * descents' of the aims: */
static const double least_share = 0.3, most_share = 0.7, least_descents = 0.3, most_descents = 0.6;
/* A pace is taken over so many points for each coordinate, and this part of all so far. */
static const double least_span = 4, span_of_spent = 0.1;
/* An aim ends after so many points for each coordinate, and for the sampling this part of all so
 * far, that have gained less than a part of the gap between two members. */
static const double descent_patience = 2.5, sampling_patience = 100, patience_of_spent = 0.05;
static const double part_of_gap = 0.2;
/* An end is an aim with this chance. The other objectives then only break its ties. */
static const double chance_of_end = 0.2, weight_of_others = 0.01;

/* A front has stopped growing when a doubling of the points adds less than this; with more than two
 * objectives, whose gaps are wider, so many times that. The first begins at so many points for each
 * coordinate, so that the sampling has had its turn. */
static const double least_gain = 1e-3, first_doubling = 150;
/* The aims get their most once the infill would add less than this in as many points again. */
static const double gain_when_full = 0.004;

static const search_settings *settings_of(const trade_off *self) {
  return self->known->settings;
}

static double dimension_of(const trade_off *self) {
  return (double)settings_of(self)->space.dimension;
}

static double width_of(const trade_off *self) {
  return (double)search_width(settings_of(self));
}

static double pace_of(const trade_off *self, int64_t way) {
  return self->tries[way] ? self->gains[way] / self->tries[way] : 0;
}

/* Of the points, for the aim. */
static double aim_share(const trade_off *self) {
  if (!self->front.members.count || !self->aims)
    return most_share;
  double own = pace_of(self, self->way), all = own + pace_of(self, BY_INFILL);
  double fullness = 1 - pace_of(self, BY_INFILL) * (double)self->spent / gain_when_full;
  return fmin(fmax(fmax(all > 0 ? own / all : 0.5, fullness), least_share), most_share);
}

static void set_width(trade_off *self) {
  self->local->width = (size_t)ceil(aim_share(self) * width_of(self));
}

void trade_off_create(trade_off *self, evaluator *known, local_search *local) {
  *self = (trade_off){known, local, .infill = {known, &self->front}, .way = BY_SAMPLING,
                      .mark = INFINITY};
  self->next_doubling = (int64_t)(first_doubling * (dimension_of(self) + 2) + 4 * width_of(self));
  front_create(&self->front, known->settings, &known->answer.noisy);
  shown_create(&self->shown, &self->front);
  set_width(self);
}

void trade_off_bind(trade_off *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/trade_off", MEMBER(self, way), MEMBER(self, aims),
                  MEMBER(self, spent), MEMBER(self, idle), MEMBER(self, mark), MEMBER(self, owed),
                  MEMBER(self, late_gain), MEMBER(self, next_doubling),
                  MEMBER(self, has_converged));
  archive_reals(store, "cns/trade_off/gains", self->gains, WAYS);
  archive_reals(store, "cns/trade_off/tries", self->tries, WAYS);
  front_bind(&self->front, store);
  shown_bind(&self->shown, store);
  if ((size_t)self->way >= WAYS)
    archive_reject(store, "cns/trade_off/way");
  else
    set_width(self);
}

void trade_off_destroy(trade_off *self) {
  front_destroy(&self->front);
  shown_destroy(&self->shown);
}

bool trade_off_has_turn(const trade_off *self) {
  if (!self->known || !self->aims)
    return false;
  return self->owed >= (settings_of(self)->slots ? 1 + (double)self->known->under_way[FROM_INFILL]
                                                 : width_of(self));
}

/* Under noise a new point comes in with the forecast's outputs, which have less luck in them. */
static double offer_new(trade_off *self, const void *values, const double *outputs) {
  front *best = &self->front;
  forecast model;
  double *expected = allocate(settings_of(self)->outputs_told, sizeof *expected);
  bool has_model = forecast_fit(&model, self->known, &best->members, values,
                                settings_of(self)->space.first_spread);
  if (has_model)
    forecast_predict(&model, (double[MOST_IN_MODEL]){0}, expected);
  double gain = front_offer(best, values, has_model ? expected : outputs);
  forecast_destroy(&model);
  free(expected);
  return gain;
}

/* The recent rows end with this batch, of which `later` new points are still to be taken. */
static double offer_noisy(trade_off *self, const void *values, const double *outputs,
                          size_t later) {
  const point_table *recent = &self->known->archive.recent;
  size_t width = settings_of(self)->outputs_told, count = 0;
  double *scores = allocate(recent->count, width * sizeof *scores);
  for (size_t row = 0; row + later < recent->count; row++)
    if (point_has_values(recent, row, values) && point_has_outputs(recent, row))
      memcpy(scores + width * count++, point_outputs(recent, row), width * sizeof *scores);
  double gain = count > 2 ? front_offer_again(&self->front, values, scores + width, count - 1)
                          : offer_new(self, values, outputs);
  free(scores);
  return gain;
}

static void take_point(trade_off *self, const point_table *points, size_t row, size_t later) {
  front *best = &self->front;
  const void *values = point_values(points, row);
  const double *outputs = point_has_outputs(points, row) ? point_outputs(points, row) : NULL;
  bool is_noisy = self->known->answer.noisy;
  size_t member = is_noisy ? front_find(best, values) : NO_POINT;
  if (member != NO_POINT) {
    front_repeat(best, member, outputs);
    return;
  }
  double gain = !outputs   ? 0
                : is_noisy ? offer_noisy(self, values, outputs, later)
                           : front_offer(best, values, outputs);
  int64_t source = points->sources[row];
  int way = source == FROM_INFILL ? BY_INFILL : source == FROM_LOCAL ? BY_DESCENT : BY_SAMPLING;
  double memory = 1 - 1 / (least_span * (dimension_of(self) + 2) + width_of(self) +
                           span_of_spent * (double)self->spent);
  if (way == BY_INFILL)
    infill_credit(&self->infill, points->tickets[row], gain, memory);
  for (int each = 0; each < WAYS; each++) {
    self->gains[each] = memory * self->gains[each] + (each == way ? gain : 0);
    self->tries[each] = memory * self->tries[each] + (each == way);
  }
  self->late_gain += gain;
}

/* The least gain in an aim that shows, as a part of the gaps between members. */
static double resolution(const trade_off *self) {
  const front *best = &self->front;
  double range = 0;
  for (size_t i = 0; best->members.count > 1 && i < front_width(best); i++)
    range += fabs(self->known->aim.weights[i]) * best->scales.unit[i];
  return part_of_gap * range *
         pow((double)best->members.count + 10, -1 / (double)(front_width(best) - 1));
}

static void watch_growth(trade_off *self) {
  if (self->spent < self->next_doubling)
    return;
  bool has_varied = false; /* on a plateau nothing has been learnt */
  for (size_t i = 0; i < front_width(&self->front); i++)
    has_varied |= self->front.scales.unit[i] > 0;
  self->has_converged =
      has_varied && self->front.members.count &&
      self->late_gain < least_gain * pow((double)front_width(&self->front) - 1, 2);
  self->late_gain = 0;
  self->next_doubling = 2 * self->spent;
}

void trade_off_take(trade_off *self, batch *done) {
  if (!self->known)
    return;
  const point_table *points = &done->points;
  double filled = 0, aimed = 0;
  front_review(&self->front);
  for (size_t row = 0, later = done->trial.rows; row < points->count; row++) {
    later -= points->fates[row] == POINT_NEW;
    if (points->fates[row] != POINT_REJECTED &&
        (points->fates[row] == POINT_NEW || !self->known->answer.noisy))
      take_point(self, points, row, later);
    *(points->sources[row] == FROM_INFILL ? &filled : &aimed) += 1;
  }
  self->spent += (int64_t)done->new_count;
  self->idle += self->local->trust.stage == TRUST_SURVEY ? 0 : (int64_t)aimed;
  /* An infill that finds no point must not keep its turn. */
  bool has_passed = trade_off_has_turn(self) && !filled && !settings_of(self)->slots;
  self->owed = has_passed ? 0 : fmax(self->owed + aimed * (1 / aim_share(self) - 1) - filled, 0);
  double loss = self->known->answer.loss;
  if (loss < self->mark - resolution(self) && !self->known->answer.noisy) {
    self->mark = loss;
    self->idle = 0;
  }
  watch_growth(self);
  shown_follow(&self->shown, self->spent);
  set_width(self);
}

static bool are_alike(point_rows generation, double tolerance) {
  ranked *order = allocate(generation.count, sizeof *order);
  rank_losses(generation.table->losses + generation.first, generation.count, order);
  bool is_narrow = order[generation.count / 2].loss - order->loss < tolerance;
  free(order);
  return is_narrow;
}

bool trade_off_is_done_with_aim(const trade_off *self, point_rows generation) {
  double n = dimension_of(self), idle = (double)self->idle;
  if (!self->aims)
    return self->known->has_score && (double)self->spent >= n + 2;
  if (self->way == BY_DESCENT)
    return idle > descent_patience * (n + 2) * (self->known->answer.noisy ? 4 : 1) +
                      2 * (double)self->local->width;
  return (generation.count > 1 && are_alike(generation, resolution(self))) ||
         idle > sampling_patience * (n + 2) + 10 * width_of(self) +
                    patience_of_spent * (double)self->spent;
}

/* Where the scaled objectives' product is level, which is along any front that is a hyperbola. */
static void aim_through(trade_off *self, size_t member, aim *next) {
  const double softening = 0.05;
  double sum = 0;
  for (size_t i = 0; i < front_width(&self->front); i++) {
    next->origin[i] = point_outputs(&self->front.members, member)[i];
    sum += next->weights[i] = 1 / (softening + fmax(front_scaled(&self->front, member)[i], 0));
  }
  for (size_t i = 0; i < front_width(&self->front); i++)
    next->weights[i] /= sum;
}

static size_t draw_member(const trade_off *self, pcg32 *stream) {
  size_t chosen = 0;
  double sum = 0;
  for (size_t member = 0; member < self->front.members.count; member++) {
    double chance = sqrt(self->front.worths[member]);
    chosen = pcg_uniform(stream) * (sum += chance) < chance ? member : chosen;
  }
  return chosen;
}

static trade_off_way choose_way(const trade_off *self, pcg32 *stream) {
  if (!self->local->known)
    return BY_SAMPLING;
  if (self->aims <= (int64_t)front_width(&self->front) + 1)
    return BY_DESCENT;
  double own = pace_of(self, BY_DESCENT), all = own + pace_of(self, BY_SAMPLING);
  double chance = fmin(fmax(all > 0 ? own / all : 0.5, least_descents), most_descents);
  return pcg_uniform(stream) < chance ? BY_DESCENT : BY_SAMPLING;
}

/* A front of one point has no scale, so each objective in turn is taken as it is. With more than
 * two, a corner of the front may also be where one alone is given up. */
static aim choose_aim(trade_off *self, pcg32 *stream) {
  const front *best = &self->front;
  size_t width = front_width(best), turn = (size_t)self->aims - 1;
  aim next = {0};
  if (best->members.count < 2) {
    next.weights[turn % width] = best->scales.objectives->signs[turn % width];
    return next;
  }
  bool is_late = turn > width, is_end = is_late ? pcg_uniform(stream) < chance_of_end : turn > 0;
  size_t end = is_late ? pcg_next(stream) % width : turn - 1;
  bool gives_up = is_late && pcg_next(stream) % 2;
  for (size_t i = 0; i < width; i++) {
    next.origin[i] = best->scales.best[i];
    next.weights[i] = !is_end ? 1 / (double)width : (i == end) != gives_up ? 1 : weight_of_others;
  }
  if (is_late && !is_end)
    aim_through(self, draw_member(self, stream), &next);
  for (size_t i = 0; i < width; i++)
    next.weights[i] *= scaling_slope(&best->scales, i);
  next.level = 1;
  return next;
}

trade_off_way trade_off_take_aim(trade_off *self) {
  pcg32 stream = pcg_from_key(evaluator_key(self->known, KEY_AIMS, self->aims++));
  self->way = choose_way(self, &stream);
  evaluator_take_aim(self->known, choose_aim(self, &stream), &self->front.members);
  self->mark = self->known->answer.loss;
  self->idle = 0;
  set_width(self);
  return (trade_off_way)self->way;
}
