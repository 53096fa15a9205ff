/* For each place:
 *
 *   under noise, mostly score again the member that is most in doubt
 *   else now and then leap: draw a few coordinates of a member anew, from their whole ranges
 *   else a few times:
 *     draw a parent by the hypervolume that it alone holds, less if its children have been poor
 *     blend it with a neighbour on the front, across one of the wider gaps
 *     climb from there on the forecast; without one, take a random step
 *   and take the point that promises most; if that is little, leap after all
 *
 * A front's points lie along a curve or a surface of parameters, which is why blends land near it
 * (Tanabe, Akimoto, Kobayashi, Umeki, Shirakawa and Hamada, 2022). */
#include "optimise/front/blend.h"

#include "base/normal.h"
#include "numerics/algebra.h"
#include "optimise/front/climb.h"
#include "optimise/front/confirmed.h"

#include <stdlib.h>

enum { MOST_TRIES = 30 };

/* Our own, tuned on the tuned half of the benchmark. Of a place: */
static const double chance_of_repeat = 0.65, chance_of_leap = 0.05;
/* A blend that promises less than this hypervolume gives way to a leap with the second chance. That
 * falls once a front has had so many members for each coordinate. */
static const double little_promise = 3e-4, most_leaps = 0.3, youth_for_leaps = 40;
/* Of a blend: that a member is any at all, that there is no neighbour, and that it goes away from
 * that. */
static const double chance_of_any = 0.1, chance_of_none = 0.3, chance_of_beyond = 0.2;
/* Of a leap: the chances that it draws from a number's whole range, unless that is more than so
 * many first spreads, and then takes a bound. Otherwise it may be so much shorter than a first
 * spread. */
static const double chance_of_whole = 0.7, widest_range = 30, chance_of_bound = 0.25,
                    leap_range = 10;
/* Until a front has had so many members, it gets further blends for each place, and further steps
 * of a climb for each number. */
static const double youth_in_members = 300, young_blends = 3, young_steps = 7, usual_steps = 3;

typedef struct {
  evaluator *known;
  const front *best;
  const search_space *space;
  pcg32 stream;
  pending_points pending;
  double *chances; /* the running sum over the members */
  void *base, *tried, *leader;
  int64_t ticket; /* of the leader's parent */
} picking;

static bool by_chance(picking *self, double chance) {
  return pcg_uniform(&self->stream) < chance;
}

static size_t count_of(const picking *self) {
  return self->best->members.count;
}

/* Until a point is feasible, the one that comes nearest stands in. */
static const void *values_of(const picking *self, size_t member) {
  return member == NO_POINT ? answer_values(&self->known->answer)
                            : point_values(&self->best->members, member);
}

static void weigh_parents(picking *self) {
  double sum = 0;
  for (size_t member = 0; member < count_of(self); member++)
    self->chances[member] = sum +=
        self->best->worths[member] / (1 + (double)self->best->misses[member]) + DBL_MIN;
}

static size_t draw_any(picking *self) {
  return count_of(self) ? pcg_next(&self->stream) % count_of(self) : NO_POINT;
}

static size_t draw_parent(picking *self) {
  if (!count_of(self) || by_chance(self, chance_of_any))
    return draw_any(self);
  double drawn = pcg_uniform(&self->stream) * self->chances[count_of(self) - 1];
  size_t member = 0;
  while (member + 1 < count_of(self) && self->chances[member] < drawn)
    member++;
  return member;
}

/* Of the nearest members that are better in each objective, one by the room between. */
static size_t draw_neighbour(picking *self, size_t parent) {
  size_t width = front_width(self->best), nearest[MOST_OBJECTIVES], chosen = NO_POINT;
  double squares[MOST_OBJECTIVES], sum = 0;
  const double *own = front_scaled(self->best, parent);
  for (size_t i = 0; i < width; i++)
    squares[i] = INFINITY;
  for (size_t member = 0; member < count_of(self); member++) {
    const double *other = front_scaled(self->best, member);
    double square = square_between(own, other, width);
    for (size_t i = 0; i < width; i++)
      if (square < squares[i] && other[i] < own[i]) {
        squares[i] = square;
        nearest[i] = member;
      }
  }
  for (size_t i = 0; i < width; i++)
    if (squares[i] < INFINITY && by_chance(self, squares[i] / (sum += squares[i])))
      chosen = nearest[i];
  return chosen;
}

static double gap_along(const picking *self, size_t j, const void *from, const void *to) {
  const axis *along = &self->space->axes[j];
  return axis_distance(along, space_on_own_scale(self->space, along, from),
                       space_on_own_scale(self->space, along, to));
}

/* A number that only one of the two has active comes from that one. */
static void blend(picking *self, const void *own, const void *other, double part) {
  const search_space *space = self->space;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++) {
    size_t position = space->axes[j].position;
    double share = !space_is_active(space, position, other) ? 0
                   : !space_is_active(space, position, own) ? 1
                                                            : part;
    space_move(space, &space->axes[j], own, share * gap_along(self, j, own, other), self->base);
  }
  for (size_t j = 0; j < space->counts[CHOICES]; j++)
    if (by_chance(self, part))
      field_write_real(space->field, self->base, space->choice_positions[j],
                       type_read(space->field->type, other, space->choice_positions[j]));
  space_reset_inactive(space, self->base);
}

/* Returns the distance to the neighbour in first spreads, or 0 if it has taken none. */
static double place_base(picking *self, size_t parent) {
  const void *own = values_of(self, parent);
  memcpy(self->base, own, self->space->field->bytes);
  size_t neighbour = count_of(self) < 2 || by_chance(self, chance_of_none) ? NO_POINT
                     : by_chance(self, chance_of_any)                      ? draw_any(self)
                                                      : draw_neighbour(self, parent);
  if (neighbour == NO_POINT)
    return 0;
  double part = by_chance(self, chance_of_beyond) ? -pcg_uniform(&self->stream)
                                                  : 0.3 + 0.4 * pcg_uniform(&self->stream);
  blend(self, own, values_of(self, neighbour), part);
  double square = 0;
  for (size_t j = 0; j < self->space->counts[NUMBERS]; j++)
    square +=
        pow(gap_along(self, j, own, values_of(self, neighbour)) / self->space->first_spread[j], 2);
  return sqrt(square);
}

/* A step of a blend is small beside its gap. Otherwise it may have any size. */
static void step_at_random(picking *self, double gap) {
  const search_space *space = self->space;
  size_t numbers = space->counts[NUMBERS];
  double size = (gap ? 0.3 * gap : 1) * pow(1e-3, pcg_uniform(&self->stream));
  double share = pow((double)numbers, -pcg_uniform(&self->stream));
  for (size_t j = 0; j < numbers; j++)
    if (by_chance(self, share))
      space_move(space, &space->axes[j], self->base,
                 size * space->first_spread[j] * pcg_normal(&self->stream) /
                     sqrt(share * (double)numbers),
                 self->tried);
  space_reset_inactive(space, self->tried);
}

/* Trade-offs often end at a bound, so a leap may go to one. */
static void redraw(picking *self, size_t j) {
  const search_space *space = self->space;
  if (j >= space->counts[NUMBERS]) {
    size_t choices = space->choice_counts[j - space->counts[NUMBERS]];
    field_write_real(space->field, self->tried, space_position(space, j),
                     (double)(pcg_next(&self->stream) % choices));
    return;
  }
  const axis *along = &space->axes[j];
  double x = space_on_own_scale(space, along, self->tried), range = axis_range(along);
  double offset = space->first_spread[j] * pcg_normal(&self->stream) *
                  pow(leap_range, -pcg_uniform(&self->stream));
  if (along->steps.step)
    offset += copysign(axis_cell(along, x), offset) / 2;
  if (range < widest_range * space->first_spread[j] && by_chance(self, chance_of_whole)) {
    double part = pcg_uniform(&self->stream);
    offset = along->period
                 ? part * range
                 : along->low - x +
                       range * (by_chance(self, chance_of_bound) ? 2 * round(part) - 0.5 : part);
  }
  space_move(space, along, self->tried, offset, self->tried);
}

/* Half of the time one in which two members differ much, since that moves along the front. */
static size_t draw_coordinate(picking *self, const void *own) {
  const search_space *space = self->space;
  const void *other = values_of(self, draw_any(self));
  size_t chosen = pcg_next(&self->stream) % space->dimension;
  double sum = 0;
  for (size_t j = by_chance(self, 0.5) ? 0 : space->dimension; j < space->counts[NUMBERS]; j++) {
    double square = pow(gap_along(self, j, own, other) / space->first_spread[j], 2);
    chosen = square > 0 && by_chance(self, square / (sum += square)) ? j : chosen;
  }
  return chosen;
}

/* What a new choice brings in has no value to keep. */
static void leap(picking *self) {
  const search_space *space = self->space;
  const void *own = values_of(self, by_chance(self, 0.5) ? draw_any(self) : draw_parent(self));
  size_t sure = draw_coordinate(self, own);
  double share = pow((double)space->dimension, -3 * pcg_uniform(&self->stream));
  memcpy(self->tried, own, space->field->bytes);
  for (size_t j = 0; j < space->dimension; j++)
    if (j == sure || by_chance(self, share) ||
        !space_is_active(space, space_position(space, j), own))
      redraw(self, j);
  space_reset_inactive(space, self->tried);
}

static bool is_wanted(picking *self) {
  const field *part = self->space->field;
  for (size_t i = 0; i < self->pending.count; i++)
    if (memcmp(self->pending.values + i * part->bytes, self->tried, part->bytes) == 0)
      return false;
  bool is_known =
      evaluator_remembers(self->known)
          ? point_archive_find(&self->known->archive, point_digest(part, self->tried)) != NO_POINT
          : front_find(self->best, self->tried) != NO_POINT;
  return !is_known && feasibility_allows(&self->known->feasibility, self->tried);
}

/* Returns its merit, which is infinite without a forecast. */
static double try_blend(picking *self, size_t parent, size_t steps) {
  double gap = place_base(self, parent), merit = INFINITY;
  memcpy(self->tried, self->base, self->space->field->bytes);
  forecast model;
  if (forecast_fit(&model, self->known, &self->best->members, self->base))
    merit = climb(&model, self->best, self->pending, steps, &self->stream, self->tried);
  else
    step_at_random(self, gap);
  forecast_destroy(&model);
  return merit;
}

static void take_lead(picking *self, size_t parent) {
  self->ticket = parent == NO_POINT ? 0 : self->best->members.tickets[parent];
  memcpy(self->leader, self->tried, self->space->field->bytes);
}

/* Returns the leader's merit: infinite if it has no forecast, and minus that if there is none. The
 * first evaluations are worth the most thought. */
static double pick_blend(picking *self) {
  double youth = fmin(youth_in_members / (double)(self->best->admitted + 1), 1), best = -INFINITY;
  size_t steps =
      (size_t)((usual_steps + young_steps * youth) * (double)(self->space->counts[NUMBERS] + 2));
  for (int tries = 0; tries <= (int)(young_blends * youth) && best < INFINITY; tries++) {
    size_t parent = draw_parent(self);
    double merit = try_blend(self, parent, steps);
    if (merit > best && is_wanted(self)) {
      best = merit;
      take_lead(self, parent);
    }
  }
  return best;
}

/* A leap seldom gains, but may find a whole new piece of the front. */
static bool pick(picking *self) {
  double merit = by_chance(self, chance_of_leap) ? -INFINITY : pick_blend(self);
  double youth =
      youth_for_leaps * (double)(self->space->dimension + 2) / (double)(self->best->admitted + 1);
  bool leaps = merit == -INFINITY ||
               (merit < little_promise && by_chance(self, most_leaps * fmin(youth, 1)));
  for (int tries = 0; leaps && tries < MOST_TRIES; tries++) {
    leap(self);
    if (is_wanted(self)) {
      take_lead(self, NO_POINT);
      return true;
    }
  }
  return merit > -INFINITY;
}

static void add_pending(picking *self, const point_table *table, size_t first) {
  size_t bytes = self->space->field->bytes;
  for (size_t row = first; row < table->count; row++)
    if (table->fates[row] == POINT_NEW) {
      self->pending.values = reallocate(self->pending.values, self->pending.count + 1, bytes);
      memcpy(self->pending.values + bytes * self->pending.count++, point_values(table, row), bytes);
    }
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  const blender *own = state;
  evaluator *known = own->known;
  const search_space *space = &known->settings->space;
  picking self = {
      known,
      own->best,
      space,
      pcg_from_key(key_child(key, evaluator_key(known, KEY_BLENDS, (int64_t)to->count))),
      .chances = allocate(own->best->members.count, sizeof(double)),
      .base = allocate(1, space->field->bytes),
      .tried = allocate(1, space->field->bytes),
      .leader = allocate(1, space->field->bytes)};
  for (size_t slot = 0; slot < known->slot_count; slot++)
    if (&known->slots[slot].points != to)
      add_pending(&self, &known->slots[slot].points, 0);
  add_pending(&self, to, 0);
  weigh_parents(&self);
  for (size_t i = 0; i < places && space->dimension; i++) {
    size_t doubted = known->answer.noisy && by_chance(&self, chance_of_repeat)
                         ? most_in_doubt(own->best, self.pending, &self.stream)
                         : NO_POINT;
    if (doubted == NO_POINT && !pick(&self))
      break;
    size_t row = points_add_values(
        to, doubted == NO_POINT ? self.leader : values_of(&self, doubted), FROM_BLEND);
    to->tickets[row] = doubted == NO_POINT ? self.ticket : 0;
    add_pending(&self, to, row);
  }
  free(self.pending.values);
  free(self.chances);
  free(self.base);
  free(self.tried);
  free(self.leader);
}

static search_progress observe(void *state, point_rows scored) {
  return GOES_ON;
}

static void bind(void *state, archive *store) {}

const proposer blend_proposer = {propose, observe, bind};
