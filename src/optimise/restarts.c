#include "optimise/restarts.h"

#include "base/noise.h"
#include "base/pcg.h"
#include "optimise/cns/inactive.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_PLAN, KEY_PLACE, KEY_FAMILY, KEY_BRANCH };

/* The constants are our own, tuned on BBOB's instances 1 to 15. These are the most that narrow
 * searches and scans spend, for each sample of the broad ones. */
static const double narrow_share = 0.4, scan_share = 0.1;
/* A narrow search begins at the answer with this chance. Sizes are in first spreads. */
static const double chance_of_home = 0.3, least_size_at_home = 0.03, least_size = 0.01;
static const double size_when_lost = 1e-6;

typedef struct {
  int64_t kind;
  bool at_home; /* whether it begins from the answer, or from the job's start */
  double size;  /* its spread, as a fraction of the first */
  double reach; /* how far from there it may begin, in the same unit */
} plan;

void restarts_create(restarts *self, const evaluator *known) {
  *self = (restarts){known, .record_at_start = INFINITY, .record_scanned = INFINITY};
}

void restarts_bind(restarts *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/restarts", MEMBER(self, kind), MEMBER(self, doublings),
                  MEMBER(self, record_at_start), MEMBER(self, record_scanned));
  archive_bind(store, "cns/restarts/spent", DSML_I64, 1, &(size_t){SEARCH_KINDS}, self->spent);
  if (self->kind < 0 || self->kind >= SEARCH_KINDS)
    archive_reject(store, "cns/restarts/kind");
}

size_t restarts_samples(const restarts *self) {
  size_t samples = self->known->settings->samples, most = self->known->settings->max_samples;
  for (int64_t i = 0; self->kind == BROAD && i < self->doublings && samples < most; i++)
    samples = smaller(2 * samples, most);
  return samples;
}

static plan plan_next(const restarts *self, pcg32 stream) {
  const plan broad = {BROAD, false, 1, 1}, scan = {SCAN, true, 1, 0};
  double record = answer_record(&self->known->answer), spent = (double)self->spent[BROAD];
  if (!isfinite(record))
    return broad;
  if (self->known->search == 1)
    return scan;
  /* A scan finds basins, and leaves their floors to a search. */
  if (self->kind == SCAN && record < self->record_at_start)
    return (plan){NARROW, true, least_size, 0};
  if (record < self->record_scanned && self->doublings &&
      (double)self->spent[SCAN] < scan_share * spent)
    return scan;
  if (!self->doublings || (double)self->spent[NARROW] >= narrow_share * spent)
    return broad;
  bool at_home = pcg_uniform(&stream) < chance_of_home;
  double size = pow(at_home ? least_size_at_home : least_size, pcg_uniform(&stream));
  return (plan){NARROW, at_home, size, at_home ? size : 1};
}

void restarts_reach(const restarts *self, double *reach) {
  const search_space *space = &self->known->settings->space;
  const double *home = answer_locate(&self->known->answer)[NUMBERS];
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    double travelled = fabs(axis_distance(&space->axes[i], space->start[NUMBERS][i], home[i]));
    reach[i] = space->is_open[i] ? 2 * space->first_spread[i]
                                 : fmin(fmax(space->first_spread[i], travelled), space->spread[i]);
  }
}

static void place(const restarts *self, plan next, distribution *target, uint64_t key) {
  const search_settings *settings = self->known->settings;
  const search_space *space = &settings->space;
  size_t d = space->counts[NUMBERS];
  double *mean = allocate(d + space->dimension, sizeof(double)), *spread = mean + d,
         *favoured = spread + d;
  restarts_reach(self, spread);
  normals_fill(key_child(key, KEY_PLACE), mean, d);
  double *const *origin = next.at_home ? answer_locate(&self->known->answer) : space->start;
  /* A random place is unlikely to be feasible. */
  double reach = settings->system->table.feasible ? 0 : next.reach;
  /* Bounds that were taken for no limit may be meant after all. */
  bool spans_bounds = next.kind == BROAD && self->doublings % 3 == 1;
  for (size_t i = 0; i < d; i++) {
    double sigma = spans_bounds ? fmax(space->spread[i], spread[i]) : spread[i];
    mean[i] = origin[NUMBERS][i] + reach * sigma * mean[i];
    spread[i] = next.size * sigma;
  }
  memcpy(favoured, origin[CHOICES], space->counts[CHOICES] * sizeof *favoured);
  if (space->conditional && !next.at_home)
    inactive_hold_branch(space, answer_values(&self->known->answer),
                         pcg_from_key(key_child(key, KEY_BRANCH)), favoured);
  distribution_reset(target, key_child(key, KEY_FAMILY), (double *[]){mean, favoured}, spread);
  free(mean);
}

void restarts_begin(restarts *self, distribution *target, bool lost) {
  uint64_t key = evaluator_key(self->known, KEY_SEARCHES, self->known->search);
  double record = answer_record(&self->known->answer);
  if (self->kind == SCAN)
    self->record_scanned = record;
  plan next = lost ? (plan){NARROW, true, size_when_lost, 0}
                   : plan_next(self, pcg_from_key(key_child(key, KEY_PLAN)));
  self->kind = next.kind;
  self->doublings += next.kind == BROAD;
  self->record_at_start = record;
  place(self, next, target, key);
}
