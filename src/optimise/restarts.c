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
static const double size_when_lost = 1e-6, plateaus_per_spread = 3;
/* A check's search is at least this part of each value wide, and a gain counts from the second part
 * of the loss. On a plateau there is no slope to go by, so several ever wider searches may be idle.
 */
static const double least_size_in_check = 1e-3, least_gain = 1e-9;
enum { IDLE_ON_PLATEAU = 3 };

typedef struct {
  int64_t kind;
  bool at_home; /* whether it begins from the answer, or from the job's start */
  double size;  /* its spread, as a fraction of the first */
  double reach; /* how far from there it may begin, in the same unit */
} plan;

void restarts_create(restarts *self, const evaluator *known) {
  size_t d = known->settings->space.counts[NUMBERS];
  *self = (restarts){known, .record_at_start = INFINITY, .record_scanned = INFINITY,
                     .plateau = {allocate(d, sizeof(double)), allocate(d, sizeof(double))},
                     .record_checked = INFINITY};
}

void restarts_destroy(restarts *self) {
  free(self->plateau.ties);
  free(self->plateau.changes);
}

static void begin_kind(restarts *self, int64_t kind) {
  self->kind = kind;
  self->record_at_start = answer_record(&self->known->answer);
  for (size_t i = 0; kind == SCAN && i < self->known->settings->space.counts[NUMBERS]; i++) {
    self->plateau.ties[i] = 0;
    self->plateau.changes[i] = INFINITY;
  }
}

/* A search that is narrower than the answer's plateau sees nothing. 0 where there is none, and
 * where a number has never mattered. */
static double least_spread(const restarts *self, size_t i) {
  const plateau *seen = &self->plateau;
  return seen->ties[i] && isfinite(seen->changes[i]) ? plateaus_per_spread * seen->changes[i] : 0;
}

void restarts_bind(restarts *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/restarts", MEMBER(self, kind), MEMBER(self, doublings),
                  MEMBER(self, record_at_start), MEMBER(self, record_scanned));
  archive_bind(store, "cns/restarts/spent", DSML_I64, 1, &(size_t){SEARCH_KINDS}, self->spent);
  /* Until the first scan these are as they began, and a large search need not store them. */
  size_t d = self->known->settings->space.counts[NUMBERS];
  if (store->loading ? archive_find(store, "cns/restarts/checks") != NULL
                     : self->kind == SCAN || self->spent[SCAN]) {
    ARCHIVE_MEMBERS(store, "cns/restarts", MEMBER(self, checks), MEMBER(self, idle_checks),
                    MEMBER(self, record_checked));
    archive_reals(store, "cns/restarts/ties", self->plateau.ties, d);
    archive_reals(store, "cns/restarts/changes", self->plateau.changes, d);
  }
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
  bool follows_scan = self->kind == SCAN && next.at_home;
  /* Bounds that were taken for no limit may be meant after all. */
  bool spans_bounds = next.kind == BROAD && self->doublings % 3 == 1;
  for (size_t i = 0; i < d; i++) {
    double sigma = spans_bounds ? fmax(space->spread[i], spread[i]) : spread[i];
    mean[i] = origin[NUMBERS][i] + reach * sigma * mean[i];
    spread[i] = fmax(next.size * sigma, follows_scan ? least_spread(self, i) : 0);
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
  self->doublings += next.kind == BROAD;
  place(self, next, target, key);
  begin_kind(self, next.kind);
}

static bool has_gained(const restarts *self) {
  double record = self->known->answer.loss;
  return self->record_checked - record > least_gain * fabs(record);
}

static bool is_on_plateau(const restarts *self) {
  const search_space *space = &self->known->settings->space;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    if (least_spread(self, i) > 0 && !space->axes[i].steps.step)
      return true;
  return false;
}

/* Half of the digits that the search was asked for: there a minimum's loss has risen by more than
 * its round-off. */
double restarts_check_spread(const restarts *self, size_t number, double centre) {
  const search_settings *settings = self->known->settings;
  const search_space *space = &settings->space;
  return sqrt(fmax(settings->tolerance, space_precision(space))) *
         fmin(fmax(fabs(centre), space->sizes[number]), space->spread[number]);
}

static void place_at_answer(restarts *self, distribution *target) {
  const search_space *space = &self->known->settings->space;
  double *const *home = answer_locate(&self->known->answer);
  double *spread = allocate(space->counts[NUMBERS], sizeof *spread);
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    double size = home[NUMBERS][i] ? fabs(home[NUMBERS][i]) : space->first_spread[i];
    spread[i] =
        fmax(least_size_in_check * size, ldexp(least_spread(self, i), (int)self->idle_checks));
  }
  distribution_reset(target, evaluator_key(self->known, KEY_SEARCHES, -self->checks), home, spread);
  free(spread);
}

bool restarts_check(restarts *self, distribution *target, bool is_stuck) {
  const search_settings *settings = self->known->settings;
  if (!isfinite(answer_record(&self->known->answer)) || settings->rule != UPDATE_RANK ||
      !space_reals(&settings->space) || !settings->families[NUMBERS]->stretch)
    return false;
  if (self->kind == SCAN && self->checks) {
    if (!has_gained(self) && !is_on_plateau(self) && !(is_stuck && self->checks == 1))
      return false;
    begin_kind(self, NARROW);
    place_at_answer(self, target);
  } else {
    self->idle_checks = has_gained(self) ? 0 : self->idle_checks + 1;
    if (self->idle_checks >= (is_on_plateau(self) ? IDLE_ON_PLATEAU : 1))
      return false;
    self->checks++;
    self->record_checked = self->known->answer.loss;
    begin_kind(self, SCAN);
  }
  return true;
}

bool restarts_saw_no_change(const restarts *self) {
  const search_settings *settings = self->known->settings;
  bool is_blind = self->checks && space_is_all_real(&settings->space);
  for (size_t i = 0; is_blind && i < settings->space.counts[NUMBERS]; i++)
    is_blind = isinf(self->plateau.changes[i]);
  return is_blind;
}
