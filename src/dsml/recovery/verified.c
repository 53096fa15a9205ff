#include "dsml/recovery/verified.h"

#include <stdlib.h>
#include <string.h>

enum { PARENT, BEST };
/* Our own: checks take a hundredth of the cost, and a fall must show in four of them running. */
enum { COST_PER_CHECK = 100, FIRST_PATIENCE = 4 };

void verified_create(verified *self, const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  *self = (verified){settings,
                     memcpy(state_create(system), start, system->state_bytes),
                     -INFINITY,
                     -INFINITY,
                     .is_due = true,
                     .is_start = true,
                     .patience = FIRST_PATIENCE};
}

void verified_destroy(verified *self) {
  free(self->best);
}

void verified_bind(verified *self, archive *store) {
  archive_real(store, "dsml/verified/best_mark", &self->best_mark);
  archive_real(store, "dsml/verified/first_mark", &self->first_mark);
  archive_integer(store, "dsml/verified/checks", &self->checks);
  archive_integer(store, "dsml/verified/noisy", &self->noisy);
  archive_integer(store, "dsml/verified/is_due", &self->is_due);
  archive_integer(store, "dsml/verified/is_start", &self->is_start);
  archive_real(store, "dsml/verified/next_check", &self->next_check);
  archive_integer(store, "dsml/verified/falls", &self->falls);
  archive_integer(store, "dsml/verified/patience", &self->patience);
}

/* A check comes each time that the cost has grown by a hundredth, and takes a hundredth of that. */
static size_t scores_in_check(const verified *self) {
  const algorithm_setup *run = self->settings->run;
  double afforded = run->spent / COST_PER_CHECK / COST_PER_CHECK / run->score_cost / CHECK_TRIALS;
  return self->noisy ? (size_t)fmin(fmax(afforded, 2), MOST_CHECK_SCORES) : 1;
}

size_t verified_ask(verified *self, uint64_t key, const void *parent, trial *trials) {
  size_t count = self->noisy ? CHECK_TRIALS : 1;
  for (size_t i = 0; i < count; i++)
    trials[i] =
        trial_of_state(i == PARENT ? parent : self->best, i == PARENT ? "parent" : "best parent",
                       (trial_rule){.key = key, .scores = 1}, scores_in_check(self), self->sums[i]);
  return count;
}

double verified_halfway(const verified *self) {
  return fmin(self->best_mark, self->best_mark / 2 + self->first_mark / 2);
}

static void take_mark(verified *self, const void *parent, double mark, double scores) {
  const algorithm_setup *run = self->settings->run;
  if (!isfinite(self->first_mark))
    self->first_mark = mark;
  if (mark >= self->best_mark && isfinite(mark)) {
    memcpy(self->best, parent, self->settings->system->state_bytes);
    self->patience = mark > self->best_mark ? FIRST_PATIENCE : self->patience;
    self->best_mark = mark;
    self->is_start = !self->checks;
  }
  self->falls = mark < verified_halfway(self) ? self->falls + 1 : 0;
  self->checks++;
  self->is_due = false;
  self->next_check =
      run->spent + fmax(COST_PER_CHECK * scores * run->score_cost, run->spent / COST_PER_CHECK);
}

void verified_tell(verified *self, const trial *trials, size_t count) {
  const simulator *system = self->settings->system;
  self->noisy |= trials[PARENT].drew;
  /* A best that fails once is not given up for that. */
  if (count > BEST && isfinite(trial_mark(&trials[BEST], system)))
    self->best_mark = trial_mark(&trials[BEST], system);
  take_mark(self, trials[PARENT].start, trial_mark(&trials[PARENT], system),
            (double)(count * trials[PARENT].columns));
}

bool verified_observe(verified *self, const void *parent, double mark) {
  if (!isnan(mark) && !self->noisy)
    take_mark(self, parent, mark, 1);
  self->is_due = self->settings->run->spent >= self->next_check;
  if (self->falls < self->patience)
    return false;
  /* The way up may lead through a dip, so the next one may last twice as long. */
  self->patience *= 2;
  self->falls = 0;
  return true;
}
