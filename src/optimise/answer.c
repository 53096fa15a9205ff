#include "optimise/answer.h"

#include <stdlib.h>
#include <string.h>

enum { GAIN, SQUARE, WEIGHT };
enum { FREE, AFTER_RESTART, AGAINST_START }; /* how the answer is held */

static void *values_of(const answer *self) {
  return (char *)self->state + self->settings->space.field->offset;
}

static bool centre_is_feasible(const distribution *source, population *scratch) {
  return distribution_is_sound(source) &&
         population_allows(scratch, source->centre[NUMBERS], source->centre[CHOICES]);
}

static void move_to_centre(answer *self, const distribution *source) {
  space_decode(&self->settings->space, source->centre[NUMBERS], source->centre[CHOICES],
               values_of(self));
}

void answer_create(answer *self, const distribution *first, population *scratch) {
  const cns_settings *settings = first->settings;
  *self = (answer){settings,
                   state_create(settings->system),
                   INFINITY,
                   allocate(settings->constraints->output_count, sizeof(double)),
                   .noisy = settings->noisy,
                   .start = allocate(1, settings->space.field->bytes)};
  memcpy(self->state, settings->start, settings->system->state_bytes);
  if (settings->scores_start)
    memcpy(values_of(self), settings->space.start_values, settings->space.field->bytes);
  else
    move_to_centre(self, first);
  self->feasible = population_allows_values(scratch, values_of(self));
}

void answer_destroy(answer *self) {
  free(self->state);
  free(self->start);
  free(self->outputs);
}

void answer_bind(answer *self, archive *store, const void *stored) {
  if (stored)
    memcpy(self->state, stored, self->settings->system->state_bytes);
  archive_real(store, "cns/answer/loss", &self->loss);
  archive_integer(store, "cns/answer/noisy", &self->noisy);
  archive_integer(store, "cns/answer/feasible", &self->feasible);
  archive_integer(store, "cns/answer/held", &self->held);
  archive_reals(store, "cns/answer/duel", self->duel, COUNT_OF(self->duel));
  if (self->settings->constraints->count)
    archive_reals(store, "cns/answer/outputs", self->outputs,
                  self->settings->constraints->output_count);
  if (store->loading ? archive_find(store, "cns/answer/jitter") != NULL : self->jitter > 0)
    archive_real(store, "cns/answer/jitter", &self->jitter);
  const field *part = self->settings->space.field;
  if (self->held == AGAINST_START)
    archive_bind(store, "cns/answer/start", part->type, 1, &part->count, self->start);
}

bool answer_wants_duel(const answer *self, const distribution *source, population *scratch,
                       int64_t generation) {
  /* Most starts are soon left behind, and then a look now and again will do. */
  if (self->held == AGAINST_START && self->duel[GAIN] > 0 && generation % 4)
    return false;
  return self->held && centre_is_feasible(source, scratch);
}

void answer_write_duel(const answer *self, const distribution *source, void *rows) {
  const search_space *space = &self->settings->space;
  memcpy(rows, self->held == AGAINST_START ? self->start : values_of(self), space->field->bytes);
  space_decode(space, source->centre[NUMBERS], source->centre[CHOICES],
               (char *)rows + space->field->bytes);
}

void answer_import(answer *self, const void *values, double loss) {
  memcpy(values_of(self), values, self->settings->space.field->bytes);
  self->loss = loss;
  self->feasible = true;
}

void answer_defend(answer *self, const population *scored) {
  const cns_settings *settings = self->settings;
  /* An imported point and the job's start have only one score each to go by. */
  if (scored && scored->lists_start && population_standing(scored, scored->count) < self->loss)
    answer_import(self, settings->space.start_values, population_standing(scored, scored->count));
  if (!settings->scores_start || !self->feasible || (scored && !isfinite(self->loss)))
    return;
  self->held = AGAINST_START;
  memcpy(self->start, values_of(self), settings->space.field->bytes);
}

void answer_take_duel(answer *self, double gain) {
  /* A first search may begin far behind a good start, and that must soon be forgotten. */
  bool is_first = self->held == AGAINST_START;
  const double memory =
                   is_first && !(self->duel[GAIN] > 0 && self->settings->robust_noise) ? 0.8 : 0.95,
               least_weight = is_first ? 4 : 8, standard_errors = 3;
  double *sums = self->duel;
  if (gain == INFINITY) /* the answer failed, and the centre did not */
    self->held = FREE;
  if (gain == -INFINITY && is_first)
    sums[GAIN] = fmin(sums[GAIN], 0);
  if (!isfinite(gain))
    return;
  sums[GAIN] = memory * sums[GAIN] + gain;
  sums[SQUARE] = memory * sums[SQUARE] + gain * gain;
  sums[WEIGHT] = memory * sums[WEIGHT] + 1;
  double mean = sums[GAIN] / sums[WEIGHT];
  double variance = fmax(sums[SQUARE] / sums[WEIGHT] - mean * mean, 0);
  if (sums[WEIGHT] >= least_weight && mean > standard_errors * sqrt(variance / sums[WEIGHT]))
    self->held = FREE;
}

void answer_offer(answer *self, const void *values, double loss, const double *outputs) {
  /* One pair of twins shows only a part of the jitter, and the luckiest of many scores all of it.
   */
  double luck = self->jitter && isfinite(self->loss) ? 16 * self->jitter * fabs(self->loss) : 0;
  /* Until the centre is feasible, some feasible sample must stand in for it. */
  if ((self->noisy && self->feasible) || !(loss < self->loss - luck))
    return;
  answer_import(self, values, loss);
  memcpy(self->outputs, outputs, self->settings->constraints->output_count * sizeof *outputs);
}

bool answer_take_twins(answer *self, double first, double second) {
  bool agree = scores_agree(first, second);
  if (agree && first != second)
    self->jitter = fmax(self->jitter, fabs(first / second - 1));
  return agree;
}

void answer_follow(answer *self, const distribution *source, population *scratch, bool is_inside) {
  if (self->held == AGAINST_START && self->duel[GAIN] <= 0) {
    memcpy(values_of(self), self->start, self->settings->space.field->bytes);
    return;
  }
  if (!self->noisy || self->held == AFTER_RESTART || !is_inside ||
      !centre_is_feasible(source, scratch))
    return;
  move_to_centre(self, source);
  self->feasible = true;
}

void answer_hold(answer *self) {
  self->held = self->noisy && self->feasible ? AFTER_RESTART : FREE;
  memset(self->duel, 0, sizeof self->duel);
}

bool answer_is_start(const answer *self) {
  const search_space *space = &self->settings->space;
  return memcmp(values_of(self), space->start_values, space->field->bytes) == 0;
}
