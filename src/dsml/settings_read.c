#include "dsml/settings.h"

#include "dsml/critical_path.h"
#include "model/lineage.h"

/* Limits that keep costs within 64 bits, and tables within memory. */
enum { LONGEST = 1000000000, MOST_MUTANTS = 1000000, USUAL_MAX_TAU = 1000000 };
enum { USUAL_LINEAGE_ROWS = 1000, USUAL_LINEAGE_CELLS = 1000000 };

static bool has_timescales(const options *job) {
  return options_has(job, "dsml.mu") || options_has(job, "dsml.tau");
}

/* Without values, which would change the meaning of the resolved job. */
static void declare_no_timescales(options *job) {
  options_integer(job, "dsml.mu", 0, 1, LONGEST,
                  "the steps that make a mutant, or where a tuner starts; by default the race's "
                  "own choice, or 2");
  options_integer(job, "dsml.tau", 0, 1, LONGEST,
                  "the step at which the longest future ends; by default 4 mu");
}

static void read_timescales(dsml_settings *self, options *job) {
  /* A mutant begins with a copy of its parent, which no cost counts. */
  const opaque_calls *opaque = self->system->opaque;
  self->least_mu = opaque && !opaque->stores_cheaply ? 2 : 1;
  /* Mutants can tie, which shows a lag, only on shared futures. */
  self->tests_lag = self->tuner == TUNER_RACE && !self->seeks_speed && self->shared_futures &&
                    !has_timescales(job);
  if (self->tests_lag) {
    declare_no_timescales(job);
    self->start = (timescales){self->least_mu, self->least_mu};
    return;
  }
  /* With ranks to spare, many mutants stand in for many futures. */
  int64_t usual_mu = options_has(job, "dsml.tau") || self->seeks_speed ? 1 : 2;
  int64_t mu = options_integer(job, "dsml.mu", usual_mu, 1, LONGEST / 4,
                               "the steps that make a mutant, or where a tuner starts; by default "
                               "the race's own choice, or 2");
  int64_t tau = options_integer(job, "dsml.tau", (self->seeks_speed ? 2 : 4) * mu, 1, LONGEST,
                                "the step at which the longest future ends; by default 4 mu");
  bool uses_tau = self->selection != SELECT_PRESENT && self->selection != SELECT_NONE;
  if (uses_tau && tau <= mu)
    options_reject(job, "dsml.tau", "must be above dsml.mu, %lld", (long long)mu);
  self->start = (timescales){mu, uses_tau ? tau : mu};
}

static bool has_mutations(const simulator *system) {
  for (size_t i = 0; system->lineage.has_parameters && i < system->parameters.count; i++)
    if (!lineage_is_held(system, i))
      return true;
  return false;
}

static void read_tuner(dsml_settings *self, options *job) {
  self->tuner =
      (tuner_choice)options_choice(job, "dsml.tuner", "auto|race|halving|rdsa|off", TUNER_AUTO,
                                   "what adjusts mu and tau, if selection is \"future\"");
  if (self->selection != SELECT_FUTURE) {
    if (self->tuner != TUNER_AUTO && self->tuner != TUNER_OFF)
      options_reject(job, "dsml.tuner", "needs dsml.selection = \"future\"");
    self->tuner = TUNER_OFF;
  }
  if (self->tuner == TUNER_AUTO)
    self->tuner = has_mutations(self->system) && !has_timescales(job) ? TUNER_HALVING : TUNER_RACE;
  if (self->tuner == TUNER_HALVING && !has_mutations(self->system))
    options_reject(job, "dsml.tuner", "needs [parameters] that are not held still");
  else if (self->tuner == TUNER_HALVING && has_timescales(job))
    options_reject(job, "dsml.tuner", "sets mu and tau itself, so leave them out");
  if (self->system->lineage.has_progress && self->tuner != TUNER_HALVING && !self->run->budget)
    options_reject(job, "stop.cost", "is needed, since the model's step takes progress");
  self->mutates = has_mutations(self->system);
  self->seeks_speed = self->parallel && self->tuner == TUNER_RACE;
}

static void read_recovery(dsml_settings *self, options *job) {
  self->recovers = options_flag(job, "dsml.recover", self->selection != SELECT_NONE,
                                "whether to go back from a line that dies or falls");
  self->keeps_best = self->recovers && (self->tuner == TUNER_RACE || self->tuner == TUNER_HALVING);
}

static void read_halving(dsml_settings *self, options *job) {
  self->mutants = (size_t)options_integer(job, "dsml.mutants", (int64_t)larger(self->parallel, 16),
                                          2, MOST_MUTANTS, "lines at first");
  self->max_tau =
      options_integer(job, "dsml.max_tau", LONGEST, 1, LONGEST, "the most steps between scores");
  declare_no_timescales(job);
}

static void read_mutants(dsml_settings *self, options *job) {
  size_t usual = self->selection == SELECT_REPLICATOR ? 100 : 10;
  if (self->parallel || options_has(job, "dsml.score_time"))
    self->score_time = options_real(job, "dsml.score_time", 0.1, 1e-3, 1e3,
                                    "with parallel, the time of a score, in steps");
  if (self->parallel && !job->failed)
    usual = smaller(filling_mutants(self, self->start, waves_for(self, self->start, usual)),
                    MOST_MUTANTS);
  self->mutants =
      (size_t)options_integer(job, "dsml.mutants", (int64_t)usual, 1, MOST_MUTANTS,
                              "mutants in a generation; by default 10, or 16 for a learner, 100 "
                              "for the replicator, or enough to fill parallel");
  if (self->selection == SELECT_NONE)
    self->mutants = 1;
  if (self->seeks_speed || options_has(job, "dsml.tune_mutants"))
    self->tunes_mutants = options_flag(
        job, "dsml.tune_mutants", !options_has(job, "dsml.mutants"),
        "with parallel, whether the race adjusts mutants too; by default unless that is given");
  if (self->tunes_mutants && !self->seeks_speed)
    options_reject(job, "dsml.tune_mutants", "needs parallel, and tuner = \"auto\"");
}

static void read_tuner_limits(dsml_settings *self, options *job) {
  self->tuner_rate = options_real(job, "dsml.tuner_rate", 1, 0, INFINITY,
                                  "the step size of the rdsa tuner, in units of 1 / reward");
  /* A limit that is part of the job, since one from the machine's memory would change results. */
  int64_t usual = (int64_t)smaller(USUAL_MAX_TAU, MOST_TUNED_CELLS / self->mutants),
          tau = self->start.tau;
  self->max_tau = options_integer(job, "dsml.max_tau", usual > tau ? usual : tau, 2, LONGEST,
                                  "the most that a tuner may make tau, or a learner's most steps "
                                  "between scores; by default 1e6, or 1e7 / mutants if less");
  if (self->tuner != TUNER_OFF && self->max_tau < tau)
    options_reject(job, "dsml.max_tau", "must be at least dsml.tau, %lld", (long long)tau);
}

static void read_fixed_futures(dsml_settings *self, options *job) {
  int64_t span = self->start.tau > self->start.mu ? self->start.tau - self->start.mu : 1;
  self->fixed_futures = options_integer(job, "dsml.fixed_futures", 4, 1, 10000000,
                                        "futures per mutant, for selection = \"fixed\"");
  self->fixed_length = options_integer(job, "dsml.fixed_length", span, 1, LONGEST,
                                       "the steps in each of those futures; by default tau - mu");
  self->fixed_samples =
      options_integer(job, "dsml.fixed_samples", self->fixed_length, 1, LONGEST,
                      "the scores along each, evenly spaced; by default fixed_length");
}

static void read_replicator(dsml_settings *self, options *job) {
  self->effective_size = options_real(
      job, "dsml.effective_size", fmax(1, 0.9 * (double)self->mutants), 1, (double)self->mutants,
      "the effective population that selection = \"replicator\" leaves: "
      "1 is greedy, and mutants is no selection; by default 0.9 mutants");
  int64_t usual = (int64_t)smaller(USUAL_LINEAGE_ROWS, USUAL_LINEAGE_CELLS / self->mutants);
  self->lineage_rows =
      (size_t)options_integer(job, "dsml.lineage_rows", usual, 1, LONGEST,
                              "the replicator's latest generations whose parents are kept; by "
                              "default 1000, or 1e6 / mutants if less");
}

/* Costs are 64-bit integers. */
static void check_cost(const dsml_settings *self, options *job) {
  double each = (double)self->fixed_length + (double)self->fixed_samples;
  if (self->selection == SELECT_FIXED &&
      (double)self->mutants * (double)self->fixed_futures * each > 1e18)
    options_reject(job, "dsml.fixed_futures", "makes a generation cost more than 1e18");
}

/* Not refused, since a sweep over the selection or the tuner needs such keys for some members. */
static void warn_of_unused(const dsml_settings *self, options *job) {
  static const char *const of_fixed[] = {"dsml.fixed_futures", "dsml.fixed_length",
                                         "dsml.fixed_samples"};
  for (size_t i = 0; self->selection != SELECT_FIXED && i < COUNT_OF(of_fixed); i++)
    options_warn_unused(job, of_fixed[i], "unless dsml.selection = \"fixed\"");
  if (self->selection != SELECT_REPLICATOR) {
    options_warn_unused(job, "dsml.effective_size", "unless dsml.selection = \"replicator\"");
    options_warn_unused(job, "dsml.lineage_rows", "unless dsml.selection = \"replicator\"");
  }
  if (self->selection == SELECT_PRESENT || self->selection == SELECT_NONE)
    options_warn_unused(job, "dsml.tau", "with a selection that runs no futures");
  if (self->selection == SELECT_NONE) {
    options_warn_unused(job, "dsml.mutants", "with dsml.selection = \"none\"");
    options_warn_unused(job, "dsml.futures", "with dsml.selection = \"none\"");
  }
  if (!self->parallel)
    options_warn_unused(job, "dsml.score_time", "without parallel");
  if (self->tuner == TUNER_OFF)
    options_warn_unused(job, "dsml.max_tau", "without a tuner");
  if (self->tuner != TUNER_RDSA)
    options_warn_unused(job, "dsml.tuner_rate", "without the rdsa tuner");
}

bool dsml_settings_read(dsml_settings *self, const algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (dsml_settings){.system = setup->system, .run = setup, .parallel = setup->parallel};
  self->selection =
      (selection_rule)options_choice(job, "dsml.selection", "future|present|fixed|replicator|none",
                                     SELECT_FUTURE, "how mutants are scored and chosen");
  self->shared_futures =
      options_choice(
          job, "dsml.futures", "shared|independent", 0,
          "whether a future has one noise for all mutants; the paper's are independent") == 0;
  read_tuner(self, job);
  read_recovery(self, job);
  if (self->tuner == TUNER_HALVING) {
    read_halving(self, job);
    return options_finish(job, "dsml", err);
  }
  read_timescales(self, job);
  read_fixed_futures(self, job);
  read_mutants(self, job);
  read_tuner_limits(self, job);
  read_replicator(self, job);
  check_cost(self, job);
  warn_of_unused(self, job);
  return options_finish(job, "dsml", err);
}
