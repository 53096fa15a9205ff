#include "algo/dsml/settings.h"

#include "base/text.h"

enum { LONGEST = 1000000000 };

static void read_timescales(dsml_settings *self, options *job) {
  int64_t usual_mu = options_has(job, "dsml.tau") ? 1 : 2;
  self->mu = options_integer(job, "dsml.mu", usual_mu, 1, LONGEST / 4, "steps that make a mutant");
  self->tau = options_integer(job, "dsml.tau", 4 * self->mu, 1, LONGEST,
                              "the time at which the longest future ends");
  bool uses_tau = self->selection == SELECT_FUTURE || self->selection == SELECT_FIXED;
  if (uses_tau && self->tau <= self->mu)
    options_reject(job, "dsml.tau", "must be above dsml.mu, %lld", (long long)self->mu);
}

static void read_tuner(dsml_settings *self, options *job) {
  self->tuner = (tuner_choice)options_choice(job, "dsml.tuner", "auto|rdsa|off", TUNER_AUTO,
                                             "what adjusts mu and tau");
  if (self->selection != SELECT_FUTURE) {
    if (self->tuner == TUNER_RDSA)
      options_reject(job, "dsml.tuner", "needs dsml.selection = \"future\"");
    self->tuner = TUNER_OFF;
  }
  self->tuner_rate = options_real(job, "dsml.tuner_rate", self->tuner == TUNER_RDSA ? 1 : 0.1, 0,
                                  INFINITY, "the tuner's step size");
  /* A limit that is part of the job, since one from the machine's memory would change results. */
  int64_t usual = (int64_t)smaller(1000000, 10000000 / self->mutants);
  self->max_tau = options_integer(job, "dsml.max_tau", usual > self->tau ? usual : self->tau, 2,
                                  LONGEST, "the most that a tuner may make tau");
  if (self->tuner != TUNER_OFF && self->max_tau < self->tau)
    options_reject(job, "dsml.max_tau", "must be at least dsml.tau, %lld", (long long)self->tau);
}

static void read_fixed_futures(dsml_settings *self, options *job) {
  int64_t span = self->tau > self->mu ? self->tau - self->mu : 1;
  self->fixed_futures = options_integer(job, "dsml.fixed_futures", 4, 1, 10000000,
                                        "futures per mutant, for selection = \"fixed\"");
  self->fixed_length = options_integer(job, "dsml.fixed_length", span, 1, LONGEST,
                                       "the steps in each of those futures");
  self->fixed_samples = options_integer(job, "dsml.fixed_samples", self->fixed_length, 1, LONGEST,
                                        "the scores along each of those futures");
}

bool dsml_settings_read(dsml_settings *self, const algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (dsml_settings){.system = setup->system};
  if (!setup->system->table.step)
    options_reject(job, "dsml",
                   "needs a system that takes steps, and %s is an objective: use [cns]",
                   setup->system->table.name);
  self->mutants = (size_t)options_integer(job, "dsml.mutants", 10, 1, 1000000, "per generation");
  self->selection = (selection_rule)options_choice(
      job, "dsml.selection", "future|present|fixed|none", SELECT_FUTURE, "how a mutant is scored");
  self->shared_futures = options_choice(job, "dsml.futures", "shared|independent", 0,
                                        "whether a future has one noise for all mutants") == 0;
  read_timescales(self, job);
  read_tuner(self, job);
  read_fixed_futures(self, job);
  return options_finish(job, "dsml", err);
}
