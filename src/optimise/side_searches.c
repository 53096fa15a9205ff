#include "optimise/side_searches.h"

#include "base/pcg.h"
#include "base/text.h"

#include <stdlib.h>

/* The main search's restart takes the first children of the same key. */
enum { KEY_FIRST_SIDE = 16 };

static size_t samples_of_each(const cns_settings *settings) {
  return settings->samples / (settings->side_searches + 1);
}

double side_searches_bytes(const cns_settings *settings) {
  return (double)settings->side_searches *
         distribution_bytes(settings, (double)samples_of_each(settings));
}

void side_searches_create(side_searches *self, const cns_settings *settings,
                          const selection *model) {
  *self = (side_searches){settings, samples_of_each(settings), .selection = *model};
}

static void create_each(side_searches *self) {
  self->each = allocate((size_t)self->begun, sizeof *self->each);
  for (int64_t i = 0; i < self->begun; i++)
    distribution_create(&self->each[i].distribution, self->settings);
}

void side_searches_destroy(side_searches *self) {
  for (int64_t i = 0; self->each && i < self->begun; i++)
    distribution_destroy(&self->each[i].distribution);
  free(self->each);
  selection_destroy(&self->selection);
}

void side_searches_bind(side_searches *self, archive *store) {
  if (!self->settings->side_searches)
    return;
  archive_integer(store, "cns/side_searches", &self->begun);
  if (self->begun && self->begun != (int64_t)self->settings->side_searches) {
    archive_reject(store, "cns/side_searches");
    self->begun = 0;
  }
  if (self->begun && !self->each)
    create_each(self);
  for (int64_t i = 0; i < self->begun; i++) {
    store->prefix = text_format("side_searches/%d/", (int)i);
    distribution_bind(&self->each[i].distribution, store);
    stall_bind(&self->each[i].stall, store);
    free(store->prefix);
    store->prefix = NULL;
  }
}

static void begin_one(side_searches *self, size_t index, const restarts *plans, uint64_t key) {
  restarts_begin_beside(plans, &self->each[index].distribution,
                        key_child(key, KEY_FIRST_SIDE + index));
  stall_reset(&self->each[index].stall);
}

void side_searches_begin(side_searches *self, const restarts *plans, uint64_t key) {
  if (self->begun || !self->settings->side_searches)
    return;
  self->begun = (int64_t)self->settings->side_searches;
  create_each(self);
  for (size_t i = 0; i < (size_t)self->begun; i++)
    begin_one(self, i, plans, key);
}

static size_t first_sample(const side_searches *self, const population *samples, size_t index) {
  return samples->count - (samples->side_count - index) * self->samples;
}

void side_searches_draw(const side_searches *self, population *samples, uint64_t key) {
  samples->side_count = (size_t)self->begun;
  for (size_t i = 0; i < samples->side_count; i++)
    population_draw_part(samples, &self->each[i].distribution, key_child(key, i),
                         first_sample(self, samples, i), self->samples);
}

void side_searches_learn(side_searches *self, const population *scored, const restarts *plans,
                         uint64_t key) {
  selection *chosen = &self->selection;
  for (size_t i = 0; i < scored->side_count; i++) {
    side_search *side = &self->each[i];
    size_t first = first_sample(self, scored, i);
    selection_weigh(chosen, scored->losses + first, self->samples);
    batch part[FACTORS] = {population_part(scored, NUMBERS, first, self->samples),
                           population_part(scored, CHOICES, first, self->samples)};
    distribution_learn(&side->distribution, part, chosen);
    if (!isfinite(chosen->order[0].loss) || !distribution_is_sound(&side->distribution) ||
        stall_observe(&side->stall, &side->distribution, chosen, plans->record, plans->count))
      begin_one(self, i, plans, key);
  }
}
