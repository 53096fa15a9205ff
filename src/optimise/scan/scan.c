#include "optimise/scan/scan.h"

#include "base/normal.h"
#include "base/pcg.h"

#include <string.h>

/* The tries for each coordinate after which it gives up. Our own, tuned on BBOB. */
enum { TRIES = 30, TRIES_ONCE_IT_HAS_GAINED = 60 };

void scan_begin(scan *self, evaluator *known, const restarts *plans, const distribution *placed) {
  *self = (scan){known, plans, placed, answer_record(&known->answer)};
}

static void draw_one(const scan *self, size_t i, pcg32 *stream, point_table *to, size_t row) {
  const search_space *space = &self->known->settings->space;
  size_t choice = i - space->counts[NUMBERS];
  uint32_t bits = pcg_next(stream);
  if (i < space->counts[NUMBERS])
    point_coordinates(to, NUMBERS, row)[i] =
        self->placed->centre[NUMBERS][i] +
        self->placed->spread[NUMBERS][i] * normal_from_bits(bits, pcg_next(stream)).first;
  else
    point_coordinates(to, CHOICES, row)[choice] = (double)(bits % space->choice_counts[choice]);
}

/* What is inactive at the answer has no value to keep, should a new choice bring it in. */
static void draw(const void *state, uint64_t key, point_rows rows) {
  const scan *self = state;
  const search_space *space = &self->known->settings->space;
  double *const *home = answer_locate(&self->known->answer);
  pcg32 stream = pcg_from_key(key);
  for (size_t row = rows.first; row < rows.first + rows.count; row++) {
    for (int f = 0; f < FACTORS; f++)
      memcpy(point_coordinates(rows.table, f, row), home[f], space->counts[f] * sizeof(double));
    draw_one(self, pcg_next(&stream) % space->dimension, &stream, rows.table, row);
    for (size_t i = 0; space->conditional && i < space->dimension; i++)
      if (!space_is_active(space, space_position(space, i), answer_values(&self->known->answer)))
        draw_one(self, i, &stream, rows.table, row);
  }
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  scan *self = state;
  feasibility_draw(&self->known->feasibility, draw, self, key, points_add(to, places, FROM_SCAN));
}

static search_progress observe(void *state, point_rows scored) {
  scan *self = state;
  const search_settings *settings = self->known->settings;
  double record = answer_record(&self->known->answer);
  self->fruitless = record < self->record ? 0 : self->fruitless + (int64_t)scored.count;
  self->record = record;
  for (size_t i = 0; i < scored.count; i++)
    self->failures = isfinite(scored.table->losses[scored.first + i]) ? 0 : self->failures + 1;
  if (!counts_to_generation(&self->arrived, scored))
    return GOES_ON;
  int64_t tries = record < self->plans->record_at_start ? TRIES_ONCE_IT_HAS_GAINED : TRIES;
  bool is_over = isnan(record) || self->fruitless >= tries * (int64_t)settings->space.dimension ||
                 self->failures >= MOST_ASTRAY * (int64_t)settings->samples;
  return is_over ? SEARCH_CONVERGED : GENERATION_ENDED;
}

static void bind(void *state, archive *store) {
  scan *self = state;
  ARCHIVE_MEMBERS(store, "cns/scan", MEMBER(self, record), MEMBER(self, fruitless),
                  MEMBER(self, failures), MEMBER(self, arrived));
}

const proposer scan_proposer = {propose, observe, bind};
