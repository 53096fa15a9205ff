/* Greedy dynamical meta-learning, as an algorithm: the settings choose a tuner, which does the
 * rest. */
#include "algo/dsml/settings_read.h"
#include "algo/dsml/tuner.h"
#include "base/text.h"

#include <stdlib.h>

typedef struct {
  dsml_settings settings;
  const tuner *tuner;
  void *state;
} dsml;

static const char *const columns[DSML_COLUMNS] = {
    "mu", "tau", "best", "spread", "non_finite", "horizon", "agreement", "pressure", "parents"};
static const tuner *const tuners[] = {[TUNER_AUTO] = &challenge_tuner,
                                      [TUNER_RDSA] = &rdsa_tuner,
                                      [TUNER_RDSA_SCALED] = &rdsa_tuner,
                                      [TUNER_CNS] = &gaussian_tuner,
                                      [TUNER_OFF] = &untuned};

static bool claim(const dsml *self, const algorithm_setup *setup, error *err) {
  const char *remedy = self->settings.tuner == TUNER_OFF
                           ? "lower dsml.mutants or dsml.tau"
                           : "lower dsml.mutants, dsml.tau or dsml.max_tau";
  return memory_claim(setup->memory, self->tuner->bytes(&self->settings), remedy, err);
}

static void *create(algorithm_setup *setup, error *err) {
  dsml *self = allocate(1, sizeof *self);
  bool ok = dsml_settings_read(&self->settings, setup, err);
  bool greedy = self->settings.selection != SELECT_REPLICATOR;
  self->tuner = greedy ? tuners[self->settings.tuner] : &replicator;
  if (!ok || !claim(self, setup, err)) {
    free(self);
    return NULL;
  }
  self->state = self->tuner->create(&self->settings, setup->start);
  for (size_t i = 0; i < (greedy ? COLUMN_PRESSURE : DSML_COLUMNS); i++)
    setup->columns[setup->column_count++] = columns[i];
  if (self->settings.seeks_speed) {
    setup->columns[setup->column_count++] = "mutants";
    setup->columns[setup->column_count++] = "critical_path";
  }
  return self;
}

static void destroy(void *state) {
  dsml *self = state;
  self->tuner->destroy(self->state);
  free(self);
}

static void bind(void *state, archive *store, const void *answer) {
  dsml *self = state;
  self->tuner->bind(self->state, store, answer);
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  dsml *self = state;
  self->tuner->ask(self->state, key, round);
  return true;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  dsml *self = state;
  self->tuner->tell(self->state, key, result);
}

static const void *answer(void *state) {
  dsml *self = state;
  return self->tuner->answer(self->state);
}

static void advise(void *state, int working, char **text) {
  if (((dsml *)state)->settings.tuner != TUNER_OFF)
    text_append(text, "The tuner changes mu and tau, and the size of a round with them.\n");
}

const algorithm dsml_algorithm = {.table = "dsml",
                                  .width_key = "dsml.mutants",
                                  .may_decline = true,
                                  .create = create,
                                  .destroy = destroy,
                                  .bind = bind,
                                  .ask = ask,
                                  .tell = tell,
                                  .answer = answer,
                                  .advise = advise};
