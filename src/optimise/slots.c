#include "optimise/slots.h"

#include <stdlib.h>

enum { MOST_POINTS = 2, PLACES_PER_SLOT = 16 };

static uint32_t place_of(const slot_table *self, uint64_t digest) {
  return (uint32_t)(digest % (PLACES_PER_SLOT * self->count));
}

static void set_state(slot_table *self, size_t slot, int64_t state) {
  self->running[self->places[slot]] -= self->states[slot] == SLOT_RUNNING;
  if (state != SLOT_IDLE)
    self->places[slot] = place_of(self, *self->batches[slot].points.digests);
  self->running[self->places[slot]] += state == SLOT_RUNNING;
  self->in_state[self->states[slot]]--;
  self->in_state[self->states[slot] = state]++;
  const trial *whole = &self->batches[slot].trial;
  size_t done = (size_t)self->cells_done[slot];
  const search_settings *settings = &self->search->settings;
  if (state == SLOT_RUNNING)
    self->trials[slot] = trial_part(whole, settings->system,
                                    (rectangle){done % whole->rows, 1, done / whole->rows, 1});
  else
    self->trials[slot] = (trial){.rule.row_field = ROW_NO_VALUES,
                                 .columns = 1,
                                 .start = settings->start,
                                 .lengths = &settings->steps};
}

static void count_under_way(slot_table *self, size_t slot, int change) {
  const point_table *points = &self->batches[slot].points;
  for (size_t row = 0; row < points->count; row++)
    self->search->evaluator.under_way[points->sources[row]] += (size_t)change;
}

static void drop_repeat(slot_table *self, size_t slot) {
  batch *work = &self->batches[slot];
  if (work->points.sources[work->points.count - 1] != FROM_REPEAT)
    return;
  self->search->evaluator.under_way[FROM_REPEAT]--;
  work->points.count--;
  batch_plan(work);
}

/* The first slot in a state, and with this point unless that is NULL. */
static size_t find(const slot_table *self, int state, const uint64_t *digest) {
  uint32_t place = digest ? place_of(self, *digest) : 0;
  for (size_t slot = 0; self->in_state[state] && slot < self->count; slot++)
    if ((!digest || self->places[slot] == place) && self->states[slot] == state &&
        (!digest || *self->batches[slot].points.digests == *digest))
      return slot;
  return NO_SLOT;
}

static bool fill(slot_table *self, size_t slot, error *err) {
  evaluator *known = &self->search->evaluator;
  batch *work = &self->batches[slot];
  self->cells_done[slot] = 0;
  batch_clear(work);
  set_state(self, slot, SLOT_IDLE);
  if (portfolio_ending(self->search))
    return true;
  if (!portfolio_propose(self->search, evaluator_key(known, KEY_ARRIVALS, self->fills++), work,
                         err))
    return false;
  count_under_way(self, slot, 1);
  bool waits = work->trial.rows && evaluator_remembers(known) &&
               self->running[place_of(self, *work->points.digests)] &&
               find(self, SLOT_RUNNING, work->points.digests) != NO_SLOT;
  if (waits) {
    work->points.fates[0] = POINT_WAITING;
    drop_repeat(self, slot);
    batch_plan(work);
  }
  set_state(self, slot, waits ? SLOT_WAITING : work->trial.rows ? SLOT_RUNNING : SLOT_SETTLED);
  return true;
}

bool slots_create(slot_table *self, portfolio *search, error *err) {
  size_t count = search->settings.slots;
  *self = (slot_table){search,
                       count,
                       {[SLOT_IDLE] = count},
                       .batches = allocate(count, sizeof(batch)),
                       .states = allocate(count, sizeof(int64_t)),
                       .cells_done = allocate(count, sizeof(int64_t)),
                       .trials = allocate(count, sizeof(trial)),
                       .places = allocate(count, sizeof(uint32_t)),
                       .running = allocate(PLACES_PER_SLOT * count + 1, sizeof(uint32_t))};
  points_create(&self->joined, &search->settings, WITH_ALL & ~WITH_NOISE);
  for (size_t slot = 0; slot < count; slot++)
    batch_create(&self->batches[slot], &search->settings);
  search->evaluator.slots = self->batches;
  search->evaluator.slot_count = count;
  bool ok = true;
  for (size_t slot = 0; ok && slot < count; slot++)
    ok = fill(self, slot, err);
  return ok;
}

void slots_destroy(slot_table *self) {
  for (size_t slot = 0; slot < self->count; slot++)
    batch_destroy(&self->batches[slot]);
  points_destroy(&self->joined);
  free(self->batches);
  free(self->states);
  free(self->cells_done);
  free(self->trials);
  free(self->places);
  free(self->running);
}

size_t slots_settled(const slot_table *self) {
  if (self->in_state[SLOT_SETTLED])
    return find(self, SLOT_SETTLED, NULL);
  return self->in_state[SLOT_IDLE] && !portfolio_ending(self->search) ? find(self, SLOT_IDLE, NULL)
                                                                      : NO_SLOT;
}

/* Returns whether that was the batch's last cell. */
static bool take_cell(slot_table *self, size_t slot) {
  batch *work = &self->batches[slot];
  size_t done = (size_t)self->cells_done[slot]++;
  bool has_failed = !isfinite(*self->trials[slot].sums);
  batch_take(work, &self->trials[slot], done % work->trial.rows, done / work->trial.rows);
  if (has_failed && !done) /* a second failure would show nothing */
    drop_repeat(self, slot);
  if (done + 1 < work->trial.rows * work->trial.columns)
    return false;
  batch_finish(work);
  for (size_t other; (other = find(self, SLOT_WAITING, work->points.digests)) != NO_SLOT;) {
    batch_settle(&self->batches[other], 0, &work->points, 0);
    set_state(self, other, SLOT_SETTLED);
  }
  return true;
}

void slots_arrive(slot_table *self, size_t slot, outcome *result) {
  result->best = NAN;
  __builtin_prefetch(&self->running[self->places[slot]]);
  batch_foresee(&self->batches[slot]);
  if (self->states[slot] == SLOT_RUNNING && !take_cell(self, slot)) {
    set_state(self, slot, SLOT_RUNNING);
    return;
  }
  count_under_way(self, slot, -1);
  if (self->states[slot] != SLOT_IDLE)
    portfolio_observe(self->search, &self->batches[slot], result);
  if (!result->failure && !fill(self, slot, &self->failure))
    result->failure = &self->failure;
}

/* What each slot has beside its points, as an array of its own. */
enum { POINTS, ROLLOUTS, KEY, WANTS_RESIDUALS, DREW, FACTS };
static const char *const fact_names[FACTS] = {"cns/slots/points", "cns/slots/rollouts",
                                              "cns/slots/key", "cns/slots/wants_residuals",
                                              "cns/slots/drew"};

static void save(slot_table *self, archive *store) {
  int64_t *facts[FACTS];
  for (int i = 0; i < FACTS; i++)
    facts[i] = archive_add(store, fact_names[i], DSML_I64, 1, &self->count);
  size_t residuals = 0;
  for (size_t slot = 0; slot < self->count; slot++)
    if (point_residuals(&self->batches[slot].points, 0))
      residuals = points_residual_count(&self->batches[slot].points);
  self->joined.count = 0;
  points_expect_residuals(&self->joined, residuals);
  for (size_t slot = 0; slot < self->count; slot++) {
    const batch *work = &self->batches[slot];
    const int64_t own[FACTS] = {(int64_t)work->points.count, work->rollouts, (int64_t)work->key,
                                work->wants_residuals, work->drew};
    for (int i = 0; i < FACTS; i++)
      facts[i][slot] = work->points.count ? own[i] : 0;
    for (size_t row = 0; row < work->points.count; row++)
      points_append(&self->joined, &work->points, row);
  }
}

static bool is_possible(const slot_table *self, size_t slot, int64_t state) {
  const batch *work = &self->batches[slot];
  const point_table *points = &work->points;
  bool ok = state >= 0 && state < SLOT_STATES && !points->count == (state == SLOT_IDLE) &&
            (state != SLOT_RUNNING ||
             (size_t)self->cells_done[slot] < work->trial.rows * work->trial.columns);
  for (size_t row = 0; row < points->count; row++) {
    size_t tickets = points->sources[row] == FROM_LOCAL
                         ? larger(self->search->local.differences.descent.batch.count, 1)
                     : points->sources[row] == FROM_REPEAT ? row
                                                           : SIZE_MAX;
    ok &= (size_t)points->sources[row] < SOURCES && (size_t)points->tickets[row] < tickets;
  }
  return ok;
}

/* `first` is the slot's first row among the joined points, and moves past them. */
static bool load_slot(slot_table *self, size_t slot, const int64_t *facts, size_t *first) {
  batch *work = &self->batches[slot];
  const int64_t *own = facts + slot;
  size_t count = (size_t)own[POINTS * self->count];
  work->rollouts = own[ROLLOUTS * self->count];
  if (count > MOST_POINTS || *first + count > self->joined.count ||
      (size_t)work->rollouts > MOST_CELL_VALUES)
    return false;
  work->key = (uint64_t)own[KEY * self->count];
  work->wants_residuals = own[WANTS_RESIDUALS * self->count];
  work->drew = own[DREW * self->count];
  points_expect_residuals(&work->points, points_residual_count(&self->joined));
  for (size_t row = 0; row < count; row++)
    points_append(&work->points, &self->joined, (*first)++);
  batch_plan(work);
  return true;
}

static void load(slot_table *self, archive *store) {
  int64_t *facts = allocate((FACTS + 1) * self->count, sizeof *facts);
  int64_t *states = facts + FACTS * self->count;
  for (int i = 0; i < FACTS; i++)
    archive_bind(store, fact_names[i], DSML_I64, 1, &self->count, facts + i * self->count);
  archive_bind(store, "cns/slots/state", DSML_I64, 1, &self->count, states);
  for (size_t slot = 0, first = 0; slot < self->count && !store->mismatch; slot++)
    if (load_slot(self, slot, facts, &first) && is_possible(self, slot, states[slot])) {
      count_under_way(self, slot, 1);
      set_state(self, slot, states[slot]);
    } else {
      archive_reject(store, "cns/slots");
    }
  free(facts);
}

/* A run that has stored no slots fills them as it goes on. */
void slots_bind(slot_table *self, archive *store) {
  for (size_t slot = 0; store->loading && slot < self->count; slot++) {
    count_under_way(self, slot, -1);
    batch_clear(&self->batches[slot]);
    set_state(self, slot, SLOT_IDLE);
  }
  archive_integer(store, "cns/slots/fills", &self->fills);
  if (store->loading && !archive_find(store, "cns/slots/state"))
    return;
  if (!store->loading) {
    save(self, store);
    archive_bind(store, "cns/slots/state", DSML_I64, 1, &self->count, self->states);
  }
  archive_bind(store, "cns/slots/cells_done", DSML_I64, 1, &self->count, self->cells_done);
  points_bind(&self->joined, store, "cns/slots", WITH_ALL);
  if (store->loading)
    load(self, store);
}
