#include "dsml/arm.h"

#include "base/pcg.h"
#include "base/text.h"
#include "dsml/critical_path.h"

#include <stdlib.h>
#include <string.h>

/* Of all mutants together: past it, a second round costs less than sending them all to rank 0. */
static const double most_returned_bytes = 8e6;
/* A child of a trial's key that the trial does not use. */
enum { KEY_MUTATION = 2 };

static bool remakes_winner(const dsml_settings *settings, size_t mutants) {
  const simulator *system = settings->system;
  return mutants > 1 &&
         (system->opaque ? !system->opaque->stores_cheaply
                         : (double)mutants * (double)system->state_bytes > most_returned_bytes);
}

static size_t mutants_held(const dsml_settings *settings, size_t mutants) {
  return remakes_winner(settings, mutants) ? 1 : mutants;
}

double arm_bytes(const dsml_settings *settings, timescales times) {
  double state = (double)settings->system->state_bytes;
  double states = (double)(1 + mutants_held(settings, settings->mutants)) * state;
  if (!settings->tunes_mutants)
    return states + offspring_bytes(settings, times, settings->mutants);
  return 2 * state + most_returned_bytes + 3.0 * sizeof(double) * MOST_TUNED_CELLS;
}

int64_t arm_cost(const dsml_settings *settings, timescales times, size_t mutants) {
  int64_t remaking = remakes_winner(settings, mutants) ? times.mu : 0;
  return settings->seeks_speed
             ? PATH_PER_STEP * remaking + generation_path(settings, times, mutants)
             : remaking + offspring_cost(settings, times, mutants);
}

static void make_room(arm *self, size_t mutants) {
  const dsml_settings *settings = self->settings;
  self->remakes_winner = remakes_winner(settings, mutants);
  self->mutants = allocate_aligned(mutants_held(settings, mutants), settings->system->state_bytes);
  offspring_create(&self->offspring, settings, mutants);
  self->values = allocate(mutants * self->mutation.count, sizeof(double));
}

static void pace(arm *self) {
  offspring_pace(&self->offspring, self->times, self->remakes_winner, self->parent);
}

void arm_create(arm *self, const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  *self = (arm){.settings = settings,
                .parent = memcpy(state_create(system), start, system->state_bytes),
                .times = settings->start,
                .winner = -1};
  mutation_create(&self->mutation, system, start);
  make_room(self, settings->mutants);
  pace(self);
}

void arm_set_mutants(arm *self, size_t mutants) {
  if (mutants == arm_mutants(self))
    return;
  free(self->mutants);
  free(self->values);
  offspring_destroy(&self->offspring);
  make_room(self, mutants);
}

void arm_destroy(arm *self) {
  free(self->parent);
  free(self->values);
  mutation_destroy(&self->mutation);
  free(self->mutants);
  offspring_destroy(&self->offspring);
}

static bool is_possible(const arm *self) {
  const dsml_settings *settings = self->settings;
  timescales times = self->times;
  if (self->winner >= (self->remakes_winner ? (int64_t)arm_mutants(self) : 0))
    return false;
  if (settings->tuner == TUNER_OFF)
    return times.mu == settings->start.mu && times.tau == settings->start.tau;
  return times.mu >= 1 && times.tau >= times.mu && times.tau <= settings->max_tau;
}

static void bind_mutants(arm *self, archive *store, const char *group) {
  char *name = text_format("%s/mutants", group);
  int64_t mutants = (int64_t)arm_mutants(self);
  int64_t *bound = store->loading ? &mutants : (int64_t *)&self->offspring.mutants;
  if (bind_within(store, name, bound, 1, MOST_TUNED_CELLS))
    arm_set_mutants(self, (size_t)mutants);
  free(name);
}

void arm_bind(arm *self, archive *store, const char *group) {
  if (self->settings->tunes_mutants)
    bind_mutants(self, store, group);
  const struct {
    const char *name;
    dsml_type type;
    void *data;
  } items[] = {{"mu", DSML_I64, &self->times.mu},
               {"tau", DSML_I64, &self->times.tau},
               {"winner", DSML_I64, &self->winner},
               {"winner_key", DSML_I64, &self->winner_key},
               {"mean", DSML_F64, &self->scores.mean},
               {"best", DSML_F64, &self->scores.best},
               {"spread", DSML_F64, &self->scores.spread},
               {"horizon", DSML_F64, &self->scores.horizon},
               {"agreement", DSML_F64, &self->scores.agreement},
               {"non_finite", DSML_I64, &self->scores.non_finite}};
  for (size_t i = 0; i < COUNT_OF(items); i++) {
    char *name = text_format("%s/%s", group, items[i].name);
    archive_bind(store, name, items[i].type, 0, NULL, items[i].data);
    free(name);
  }
  if (!is_possible(self)) {
    archive_reject(store, group);
    self->times = self->settings->start;
  }
}

void arm_set_parent(arm *self, const void *state) {
  if (state != self->parent)
    memcpy(self->parent, state, self->settings->system->state_bytes);
}

static void mutate(arm *self, trial *work) {
  const simulator *system = self->settings->system;
  const double *own = state_parameters(system, self->parent);
  size_t rows = arm_mutants(self), count = self->mutation.count;
  uint64_t key = key_child(work->rule.key, KEY_MUTATION);
  if (rows > 1 && !state_steps(system, self->parent))
    mutation_spread(&self->mutation, key, own, 1, rows, self->values, count * sizeof *own);
  else
    for (size_t row = 0; row < rows; row++)
      mutation_move(&self->mutation, key, row, rows,
                    memcpy(self->values + row * count, own, count * sizeof *own));
  work->rule.row_field = system->lineage.parameters;
  work->row_values = self->values + (size_t)work->rule.first_row * count;
}

static void adapt(arm *self, const void *winner) {
  const simulator *system = self->settings->system;
  if (self->mutation.count)
    mutation_adapt(&self->mutation, state_parameters(system, self->parent),
                   state_parameters(system, winner));
}

void arm_ask(arm *self, uint64_t key, trial *work) {
  offspring_ask(&self->offspring, self->times, key, work);
  work->start = self->parent;
  work->candidates = self->remakes_winner ? NULL : self->mutants;
  if (self->winner >= 0) {
    work->rule.key = self->winner_key;
    work->rule.first_row = self->winner;
    work->rows = 1;
    work->columns = 0;
    work->candidates = self->mutants;
  }
  if (self->mutation.count)
    mutate(self, work);
}

bool arm_tell(arm *self, const trial *work) {
  if (self->winner >= 0) {
    adapt(self, self->mutants);
    void *old = self->parent;
    self->parent = self->mutants;
    self->mutants = old;
    self->winner = -1;
    pace(self);
    return true;
  }
  int64_t winner = offspring_judge(&self->offspring, &self->scores);
  if (self->remakes_winner) {
    self->winner = winner;
    self->winner_key = work->rule.key;
    return winner < 0;
  }
  size_t bytes = self->settings->system->state_bytes;
  if (winner < 0)
    return true;
  const char *best = (const char *)self->mutants + (size_t)winner * bytes;
  adapt(self, best);
  memcpy(self->parent, best, bytes);
  pace(self);
  return true;
}
