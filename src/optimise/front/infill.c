/* For each place:
 *
 *   under noise, mostly score again the member that is most in doubt
 *   else move a late point that broke a constraint onto it, if it would then add much
 *   else now and then leap: draw a few coordinates of a member anew, from their whole ranges
 *   else a few times:
 *     draw a parent by the hypervolume that it alone holds, less if its children have been poor
 *     move it towards a neighbour on the front, across one of the wider gaps
 *     climb from there on the forecast; without one, take a random step
 *   now and then the same from beyond an end of the front
 *   and take the point that promises most; if that is little, leap after all
 *
 * A front's points lie along a curve or a surface of parameters, so these points land near it
 * (Tanabe, Akimoto, Kobayashi, Umeki, Shirakawa and Hamada, 2022). */
#include "optimise/front/infill.h"

#include "numerics/algebra.h"
#include "optimise/front/climb.h"
#include "optimise/front/confirmed.h"
#include "optimise/front/moves.h"

#include <stdlib.h>

enum { MOST_TRIES = 30, LOOKED_BACK = 4 };

/* Our own, tuned on the tuned half of the benchmark. Of a place: */
static const double chance_of_repeat = 0.65, chance_of_leap = 0.05, chance_of_stretch = 0.15;
static const double least_of_metric = 0.15; /* the chance of either */
/* A near miss is mended with this chance, if it promises this part of a member's worth. */
static const double chance_of_mending = 0.85, worth_mending = 0.2;
/* A candidate that promises less than this hypervolume, or whose like have added less, gives way to
 * a leap with the second chance. That falls once a front has had so many members for each
 * coordinate.
 */
static const double little_promise = 3e-4, most_leaps = 0.3, youth_for_leaps = 40;
/* Of a candidate: that a member is any at all, that there is no neighbour, and that it goes away
 * from that. */
static const double chance_of_any = 0.1, chance_of_none = 0.3, chance_of_beyond = 0.2;
/* Until a front has had so many members, it gets further candidates for each place, and further
 * steps of a climb for each number. */
static const double youth_in_members = 300, young_candidates = 3, young_steps = 7, usual_steps = 3;

typedef struct {
  evaluator *known;
  const front *best;
  const search_space *space;
  pcg32 stream;
  point_table pending;
  double *chances; /* the running sum over the members */
  void *base, *tried, *leader;
  size_t looked_back; /* recent rows that have been looked at for a near miss */
  int64_t ticket;     /* the leader's: that of its parent, or 0, times METRICS, plus its metric */
  const double *units[METRICS];
  int metric;
  double chance_by_front, pace; /* the latter is what a point has lately added */
} picking;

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
  if (!count_of(self) || by_chance(&self->stream, chance_of_any))
    return draw_any(self);
  double drawn = pcg_uniform(&self->stream) * self->chances[count_of(self) - 1];
  size_t member = 0;
  while (member + 1 < count_of(self) && self->chances[member] < drawn)
    member++;
  return member;
}

static size_t draw_end(picking *self) {
  size_t objective = pcg_next(&self->stream) % front_width(self->best), end = 0;
  for (size_t member = 1; member < count_of(self); member++)
    if (front_scaled(self->best, member)[objective] < front_scaled(self->best, end)[objective])
      end = member;
  return end;
}

/* Of the nearest members that are better in each objective, one by the room between. */
static size_t draw_neighbour(picking *self, size_t parent) {
  size_t width = front_width(self->best), nearest[MOST_OBJECTIVES] = {0}, chosen = NO_POINT;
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
    if (squares[i] < INFINITY && by_chance(&self->stream, squares[i] / (sum += squares[i])))
      chosen = nearest[i];
  return chosen;
}

/* Returns the distance to the neighbour, or 0 if it has taken none. From an end of
 * the front it goes on outwards, by as much as the front is long. */
static double place_base(picking *self, size_t parent, bool stretches) {
  const void *own = values_of(self, parent);
  memcpy(self->base, own, self->space->field->bytes);
  if (count_of(self) < 2 || (!stretches && by_chance(&self->stream, chance_of_none)))
    return 0;
  size_t neighbour = stretches || by_chance(&self->stream, chance_of_any)
                         ? draw_any(self)
                         : draw_neighbour(self, parent);
  if (neighbour == NO_POINT)
    return 0;
  double part = pcg_uniform(&self->stream);
  part = stretches || by_chance(&self->stream, chance_of_beyond) ? -part : 0.3 + 0.4 * part;
  return move_towards(self->space, &self->stream, values_of(self, neighbour), part,
                      self->units[self->metric], self->base);
}

static bool is_wanted(picking *self) {
  const field *part = self->space->field;
  for (size_t i = 0; i < self->pending.count; i++)
    if (point_has_values(&self->pending, i, self->tried))
      return false;
  bool is_known =
      evaluator_remembers(self->known)
          ? point_archive_find(&self->known->archive, point_digest(part, self->tried)) != NO_POINT
          : front_find(self->best, self->tried) != NO_POINT;
  return !is_known && feasibility_allows(&self->known->feasibility, self->tried);
}

/* Returns its merit, which is infinite without a forecast. */
static double try_candidate(picking *self, size_t parent, bool stretches, size_t steps) {
  double gap = place_base(self, parent, stretches), merit = INFINITY;
  memcpy(self->tried, self->base, self->space->field->bytes);
  forecast model;
  if (forecast_fit(&model, self->known, &self->best->members, self->base,
                   self->units[self->metric]))
    merit = climb(&model, self->best, &self->pending, steps, &self->stream, self->tried);
  else
    move_at_random(self->space, &self->stream, gap, self->units[self->metric], self->tried);
  forecast_destroy(&model);
  return merit;
}

static void take_lead(picking *self, size_t parent) {
  self->ticket =
      parent == NO_POINT ? 0 : self->best->members.tickets[parent] * METRICS + self->metric;
  memcpy(self->leader, self->tried, self->space->field->bytes);
}

/* Returns the leader's merit: infinite if it has no forecast, and minus that if there is none. The
 * first evaluations are worth the most thought. */
static double pick_candidate(picking *self) {
  double youth = fmin(youth_in_members / (double)(self->best->admitted + 1), 1), best = -INFINITY;
  size_t steps =
      (size_t)((usual_steps + young_steps * youth) * (double)(self->space->counts[NUMBERS] + 2));
  /* Without a forecast to judge it, the first is taken. */
  int first = count_of(self) > 1 && by_chance(&self->stream, chance_of_stretch) ? -1 : 0;
  for (int tries = first; tries <= (int)(young_candidates * youth) && best < INFINITY; tries++) {
    size_t parent = tries < 0 ? draw_end(self) : draw_parent(self);
    double merit = try_candidate(self, parent, tries < 0, steps);
    if (merit > best && is_wanted(self)) {
      best = merit;
      take_lead(self, parent);
    }
  }
  return best;
}

/* A forecast seldom meets an equality at once. Around the point that missed it is far better. */
static bool mend_near_miss(picking *self) {
  const point_table *recent = &self->known->archive.recent;
  const search_settings *settings = self->known->settings;
  size_t most = settings->constraints->count && !self->known->answer.noisy
                    ? smaller(recent->count, LOOKED_BACK + search_width(settings))
                    : 0;
  while (self->looked_back < most) {
    size_t row = recent->count - ++self->looked_back;
    if (recent->sources[row] != FROM_INFILL || !point_has_outputs(recent, row) ||
        front_admits(self->best, point_outputs(recent, row), 0))
      continue;
    memcpy(self->tried, point_values(recent, row), self->space->field->bytes);
    forecast model;
    double merit = forecast_fit(&model, self->known, &self->best->members,
                                point_values(recent, row), self->units[self->metric])
                       ? climb(&model, self->best, &self->pending, 0, &self->stream, self->tried)
                       : 0;
    forecast_destroy(&model);
    if (merit > worth_mending * self->chances[count_of(self) - 1] / (double)count_of(self) &&
        is_wanted(self)) {
      take_lead(self, NO_POINT);
      return true;
    }
  }
  return false;
}

/* A leap seldom gains, but may find a whole new piece of the front. */
static bool pick(picking *self) {
  self->metric = by_chance(&self->stream, self->chance_by_front) ? BY_FRONT : BY_FIRST_SPREAD;
  if (count_of(self) && by_chance(&self->stream, chance_of_mending) && mend_near_miss(self))
    return true;
  double merit = by_chance(&self->stream, chance_of_leap) ? -INFINITY : pick_candidate(self);
  double youth =
      youth_for_leaps * (double)(self->space->dimension + 2) / (double)(self->best->admitted + 1);
  bool leaps = merit == -INFINITY || (fmin(merit, self->pace) < little_promise &&
                                      by_chance(&self->stream, most_leaps * fmin(youth, 1)));
  for (int tries = 0; leaps && tries < MOST_TRIES; tries++) {
    size_t parent = by_chance(&self->stream, 0.5) ? draw_any(self) : draw_parent(self);
    memcpy(self->tried, values_of(self, parent), self->space->field->bytes);
    leap(self->space, &self->stream, values_of(self, draw_any(self)), self->tried);
    if (is_wanted(self)) {
      take_lead(self, NO_POINT);
      return true;
    }
  }
  return merit > -INFINITY;
}

static double chance_by_front(const infill *self) {
  double paces[METRICS];
  for (int metric = 0; metric < METRICS; metric++)
    paces[metric] = self->gains[metric] / (self->tries[metric] + 1) + DBL_MIN;
  return fmin(fmax(paces[BY_FRONT] / (paces[BY_FRONT] + paces[BY_FIRST_SPREAD]), least_of_metric),
              1 - least_of_metric);
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  const infill *own = state;
  evaluator *known = own->known;
  const search_space *space = &known->settings->space;
  picking self = {
      known,
      own->best,
      space,
      pcg_from_key(key_child(key, evaluator_key(known, KEY_INFILL, (int64_t)to->count))),
      evaluator_pending(known, to),
      .chances = allocate(own->best->members.count, sizeof(double)),
      .base = allocate(1, space->field->bytes),
      .tried = allocate(1, space->field->bytes),
      .leader = allocate(1, space->field->bytes)};
  weigh_parents(&self);
  double *spreads = spreads_among(&own->best->members);
  self.units[BY_FIRST_SPREAD] = space->first_spread;
  self.units[BY_FRONT] = spreads;
  self.chance_by_front = chance_by_front(own);
  self.pace = (own->gains[0] + own->gains[1]) / (own->tries[0] + own->tries[1]);
  for (size_t i = 0; i < places && space->dimension; i++) {
    size_t doubted = known->answer.noisy && by_chance(&self.stream, chance_of_repeat)
                         ? most_in_doubt(own->best, &self.pending, &self.stream)
                         : NO_POINT;
    if (doubted == NO_POINT && !pick(&self))
      break;
    size_t row = points_add_values(
        to, doubted == NO_POINT ? self.leader : values_of(&self, doubted), FROM_INFILL);
    to->tickets[row] = doubted == NO_POINT ? self.ticket : 0;
    points_append(&self.pending, to, row);
  }
  points_destroy(&self.pending);
  free(spreads);
  free(self.chances);
  free(self.base);
  free(self.tried);
  free(self.leader);
}

static search_progress observe(void *state, point_rows scored) {
  return GOES_ON;
}

void infill_credit(infill *self, int64_t ticket, double gain, double memory) {
  size_t parent = front_find_ticket(self->best, ticket / METRICS);
  if (parent != NO_POINT)
    front_credit(self->best, parent, gain);
  for (int metric = 0; ticket && metric < METRICS; metric++) {
    self->gains[metric] = memory * self->gains[metric] + (metric == ticket % METRICS) * gain;
    self->tries[metric] = memory * self->tries[metric] + (metric == ticket % METRICS);
  }
}

static void bind(void *state, archive *store) {
  infill *self = state;
  archive_reals(store, "cns/blends/gains", self->gains, METRICS);
  archive_reals(store, "cns/blends/tries", self->tries, METRICS);
}

const proposer infill_proposer = {propose, observe, bind};
