#include "optimise/restarts.h"

#include "base/noise.h"
#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_PLAN, KEY_PLACE, KEY_FAMILY };

void restarts_create(restarts *self, const cns_settings *settings) {
  *self = (restarts){settings, .record = INFINITY, .record_at_start = INFINITY,
                     .record_scanned = INFINITY};
  for (int f = 0; f < FACTORS; f++)
    self->home[f] = allocate(settings->space.counts[f], sizeof(double));
}

void restarts_destroy(restarts *self) {
  for (int f = 0; f < FACTORS; f++)
    free(self->home[f]);
}

void restarts_bind(restarts *self, archive *store, distribution *target) {
  const size_t *counts = self->settings->space.counts;
  archive_integer(store, "cns/restarts/count", &self->count);
  archive_integer(store, "cns/restarts/doublings", &self->doublings);
  archive_integer(store, "cns/restarts/kind", &self->kind);
  archive_bind(store, "cns/restarts/spent", DSML_I64, 1, &(size_t){SEARCH_KINDS}, self->spent);
  archive_reals(store, "cns/restarts/home_numbers", self->home[NUMBERS], counts[NUMBERS]);
  archive_reals(store, "cns/restarts/home_choices", self->home[CHOICES], counts[CHOICES]);
  archive_real(store, "cns/restarts/record", &self->record);
  archive_real(store, "cns/restarts/record_at_start", &self->record_at_start);
  archive_real(store, "cns/restarts/record_scanned", &self->record_scanned);
  archive_integer(store, "cns/restarts/fruitless", &self->fruitless);
  if (self->kind < 0 || self->kind >= SEARCH_KINDS)
    archive_reject(store, "cns/restarts/kind");
  target->anchor = self->kind == SCAN ? self->home : NULL;
}

size_t restarts_samples(const restarts *self) {
  size_t samples = self->settings->samples, most = self->settings->max_samples;
  for (int64_t i = 0; self->kind == BROAD && i < self->doublings && samples < most; i++)
    samples = smaller(2 * samples, most);
  return samples;
}

static void move_home(restarts *self, const double *numbers, const double *choices, double record) {
  const size_t *counts = self->settings->space.counts;
  self->record = record;
  self->fruitless = 0;
  memcpy(self->home[NUMBERS], numbers, counts[NUMBERS] * sizeof(double));
  memcpy(self->home[CHOICES], choices, counts[CHOICES] * sizeof(double));
}

void restarts_offer(restarts *self, const double *numbers, const double *choices, double loss) {
  if (loss < self->record)
    move_home(self, numbers, choices, loss);
}

void restarts_observe(restarts *self, const population *scored, bool noisy) {
  self->spent[self->kind] += (int64_t)scored->count;
  self->fruitless += (int64_t)scored->count;
  restarts_take_best(self, scored, noisy);
}

void restarts_take_best(restarts *self, const population *scored, bool noisy) {
  double to_beat = noisy ? INFINITY : self->record;
  const size_t *best = NULL;
  for (const size_t *i = scored->listed; i < scored->listed + scored->listed_count; i++)
    if (population_standing(scored, *i) < to_beat)
      to_beat = population_standing(scored, *(best = i));
  if (best)
    move_home(self, population_part(scored, NUMBERS, *best, 1).points,
              population_part(scored, CHOICES, *best, 1).points, noisy ? NAN : to_beat);
}

bool restarts_scan_is_over(const restarts *self) {
  bool has_gained = self->record < self->record_at_start;
  int64_t tries_per_coordinate = !self->settings->scans_early ? 100 : has_gained ? 60 : 30;
  return isnan(self->record) ||
         self->fruitless >= tries_per_coordinate * (int64_t)self->settings->space.dimension;
}

typedef struct {
  int64_t kind;
  bool at_home;
  double size;  /* its spread, as a fraction of the first */
  double reach; /* how far it may begin from home or from the job's start, in the same unit */
} plan;

static plan plan_narrow(pcg32 stream) {
  const double chance_of_home = 0.3;
  bool at_home = pcg_uniform(&stream) < chance_of_home;
  double size = pow(at_home ? 0.03 : 0.01, pcg_uniform(&stream));
  return (plan){NARROW, at_home, size, at_home ? size : 1};
}

static plan plan_next(const restarts *self, pcg32 stream) {
  const double narrow_share = 0.4, scan_share = 0.1;
  const plan broad = {BROAD, false, 1, 1};
  if (self->settings->scans_early && !self->count && isfinite(self->record))
    return (plan){SCAN, true, 1, 0};
  if ((!self->doublings && !(self->kind == SCAN && self->record < self->record_at_start)) ||
      !isfinite(self->record))
    return broad;
  /* A scan finds basins, and leaves their floors to a search. */
  if (self->kind == SCAN && self->record < self->record_at_start)
    return (plan){NARROW, true, 0.01, 0};
  double spent = (double)self->spent[BROAD];
  if (self->record < self->record_scanned &&
      (!self->settings->surrogate || self->settings->adapts_surrogate) &&
      (double)self->spent[SCAN] < scan_share * spent)
    return (plan){SCAN, true, 1, 0};
  return (double)self->spent[NARROW] >= narrow_share * spent ? broad : plan_narrow(stream);
}

double restarts_reach(const restarts *self, size_t i) {
  const search_space *space = &self->settings->space;
  double travelled = fabs(self->home[NUMBERS][i] - space->start[NUMBERS][i]);
  if (space->is_open[i])
    return 2 * space->first_spread[i];
  return fmin(fmax(space->first_spread[i], travelled), space->spread[i]);
}

/* Bounds that were taken for no limit may be meant after all, so every third broad search spans
 * them. The others go by how far the best point lies from the start. */
static double sigma_of(const restarts *self, size_t i) {
  const search_space *space = &self->settings->space;
  double reach = restarts_reach(self, i);
  return self->kind == BROAD && self->doublings % 3 == 1 ? fmax(space->spread[i], reach) : reach;
}

static void place(const restarts *self, plan next, distribution *target, uint64_t key) {
  const search_space *space = &self->settings->space;
  /* A random place is unlikely to meet constraints. */
  double reach = self->settings->system->table.feasible ? 0 : next.reach;
  double *const *origin = next.at_home ? self->home : space->start;
  size_t d = space->counts[NUMBERS];
  double *mean = allocate(2 * d, sizeof(double)), *spread = mean + d;
  normals_fill(key_child(key, KEY_PLACE), mean, d);
  for (size_t i = 0; i < d; i++) {
    double sigma = sigma_of(self, i);
    mean[i] = origin[NUMBERS][i] + reach * sigma * mean[i];
    spread[i] = next.size * sigma;
  }
  distribution_reset(target, key_child(key, KEY_FAMILY), (double *[]){mean, origin[CHOICES]},
                     spread);
  target->anchor = next.kind == SCAN ? self->home : NULL;
  free(mean);
}

void restarts_begin(restarts *self, distribution *target, uint64_t key, bool lost) {
  if (self->kind == SCAN)
    self->record_scanned = self->record;
  plan next = lost ? (plan){NARROW, true, 1e-6, 0}
                   : plan_next(self, pcg_from_key(key_child(key, KEY_PLAN)));
  self->kind = next.kind;
  self->doublings += next.kind == BROAD;
  self->count++;
  self->record_at_start = self->record;
  self->fruitless = 0;
  place(self, next, target, key);
}

void restarts_begin_beside(const restarts *self, distribution *target, uint64_t key) {
  place(self, plan_narrow(pcg_from_key(key_child(key, KEY_PLAN))), target, key);
}
