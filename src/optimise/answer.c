#include "optimise/answer.h"

#include <stdlib.h>
#include <string.h>

/* Our own. A first search may begin far behind a good start, which must soon be forgotten. */
static const double memory_when_behind = 0.8, usual_memory = 0.95;
static const double duels_against_start = 4, duels_after_restart = 8, errors_to_win = 3;
enum { DUEL_SPACING_WHEN_AHEAD = 4 };
/* One repeat shows only a part of the jitter, and the luckiest of many scores all of it. */
static const double jitters_of_luck = 16;

static void copy_values(const answer *self, void *to, const void *from) {
  memmove(to, from, self->settings->space.field->bytes);
}

void answer_create(answer *self, const search_settings *settings) {
  *self = (answer){settings,
                   state_create(settings->system),
                   INFINITY,
                   allocate(settings->constraints->output_count, sizeof(double)),
                   .start = allocate(1, settings->space.field->bytes),
                   .start_loss = INFINITY};
  memcpy(self->state, settings->start, settings->system->state_bytes);
  for (int f = 0; f < FACTORS; f++)
    self->home[f] = allocate(settings->space.counts[f], sizeof(double));
}

void answer_destroy(answer *self) {
  free(self->state);
  free(self->start);
  free(self->outputs);
  for (int f = 0; f < FACTORS; f++)
    free(self->home[f]);
}

void answer_bind(answer *self, archive *store, const void *stored) {
  const field *part = self->settings->space.field;
  if (stored)
    memcpy(self->state, stored, self->settings->system->state_bytes);
  /* The state that is stored is then a point of the front. */
  if (self->settings->system->objectives.count)
    archive_bind(store, "cns/answer/values", part->type, 1, &part->count, answer_values(self));
  ARCHIVE_MEMBERS(store, "cns/answer", MEMBER(self, loss), MEMBER(self, jitter),
                  MEMBER(self, source), MEMBER(self, noisy), MEMBER(self, feasible),
                  MEMBER(self, held), MEMBER(self, start_loss), MEMBER(self, gain),
                  MEMBER(self, square), MEMBER(self, weight));
  if (self->settings->constraints->output_count)
    archive_reals(store, "cns/answer/outputs", self->outputs,
                  self->settings->constraints->output_count);
  archive_bind(store, "cns/answer/start", part->type, 1, &part->count, self->start);
}

double *const *answer_locate(const answer *self) {
  space_encode(&self->settings->space, answer_values(self), self->home[NUMBERS],
               self->home[CHOICES]);
  return self->home;
}

bool answer_is_start(const answer *self) {
  const search_space *space = &self->settings->space;
  return memcmp(answer_values(self), space->start_values, space->field->bytes) == 0;
}

void answer_begin(answer *self, const void *values, bool feasible) {
  copy_values(self, answer_values(self), values);
  copy_values(self, self->start, values);
  self->feasible = feasible;
}

void answer_offer(answer *self, const point_table *points, size_t row) {
  double loss = point_standing(points, row);
  if (points->sources[row] == FROM_OPENING && loss < self->start_loss && !self->noisy) {
    self->start_loss = loss;
    copy_values(self, self->start, point_values(points, row));
  }
  double luck = isfinite(self->loss) ? jitters_of_luck * self->jitter * fabs(self->loss) : 0;
  /* Under noise a sample stands in only until the centre is feasible. */
  if ((self->noisy && self->feasible) || !(loss < self->loss - luck))
    return;
  copy_values(self, answer_values(self), point_values(points, row));
  memcpy(self->outputs, point_outputs(points, row),
         self->settings->constraints->output_count * sizeof *self->outputs);
  self->loss = loss;
  self->source = points->sources[row];
  self->feasible = true;
}

bool answer_take_repeat(answer *self, double first, double second) {
  bool agree = scores_agree(first, second);
  if (agree && first != second)
    self->jitter = fmax(self->jitter, fabs(first / second - 1));
  return agree;
}

void answer_defend(answer *self, const void *values) {
  answer_begin(self, values, true);
  self->held = HELD_AGAINST_START;
}

void answer_replace(answer *self, const void *values) {
  answer_defend(self, values);
  self->gain = self->square = self->weight = 0;
}

void answer_hold_after_restart(answer *self) {
  self->held = self->noisy && self->feasible ? HELD_AFTER_RESTART : NOT_HELD;
  self->gain = self->square = self->weight = 0;
}

/* Most starts are soon left behind, and then a look now and again will do. */
const void *answer_defender(const answer *self, int64_t generation) {
  if (self->held != HELD_AGAINST_START)
    return self->held ? answer_values(self) : NULL;
  return self->gain > 0 && generation % DUEL_SPACING_WHEN_AHEAD ? NULL : self->start;
}

void answer_take_duel(answer *self, double gain) {
  bool is_first = self->held == HELD_AGAINST_START;
  if (gain == INFINITY) /* the defender failed, and the centre did not */
    self->held = NOT_HELD;
  if (gain == -INFINITY && is_first)
    self->gain = fmin(self->gain, 0);
  if (!isfinite(gain))
    return;
  double memory = is_first && self->gain <= 0 ? memory_when_behind : usual_memory;
  self->gain = memory * self->gain + gain;
  self->square = memory * self->square + gain * gain;
  self->weight = memory * self->weight + 1;
  double mean = self->gain / self->weight;
  double variance = fmax(self->square / self->weight - mean * mean, 0);
  if (self->weight >= (is_first ? duels_against_start : duels_after_restart) &&
      mean > errors_to_win * sqrt(variance / self->weight))
    self->held = NOT_HELD;
}

/* In the first search, whichever leads the duel is the answer. */
bool answer_gives_way(answer *self) {
  bool start_leads = self->held == HELD_AGAINST_START && self->gain <= 0;
  if (start_leads)
    copy_values(self, answer_values(self), self->start);
  return self->noisy && !start_leads && self->held != HELD_AFTER_RESTART;
}
