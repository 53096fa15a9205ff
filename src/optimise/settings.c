#include "optimise/settings.h"

#include "base/files.h"
#include "model/guard.h"
#include "model/library.h"

#include <stdlib.h>
#include <string.h>

enum {
  FAMILY_AUTO,
  FAMILY_FULL,
  FAMILY_DIAGONAL,
  FAMILY_MIXTURE,
  FAMILY_CATEGORICAL,
  FAMILY_LOW_RANK
};

/* Past this, learning a covariance takes more evaluations than most budgets hold. */
enum { MOST_FOR_FULL = 200 };
/* Past this, a long axis takes more to find than most budgets hold, and only costs time. */
enum { MOST_FOR_LOW_RANK = 10000 };
/* A quadratic costs the sixth power of the dimension: a second at 40. Beside descents it earns
 * nothing past 10, or in a wide job 20. A descent's step costs the third power. */
enum { MOST_FOR_NARROW_SURROGATE = 10, MOST_FOR_WIDE_SURROGATE = 20, MOST_FOR_SURROGATE = 40 };
enum { MOST_FOR_DESCENT = 1000 };
enum { MOST_SAMPLES = 10000000 };

static const double usual_tolerance = 1e-12;

static void load_family(cns_settings *self, options *job, const char *path) {
  error err;
  const dsml_family *found = library_symbol(path, "dsml_family_v1", self->system->hang_limit, &err);
  if (!found) {
    options_reject(job, "cns.library", "cannot be used: %s", err.message);
    return;
  }
  dsml_family *table = &self->table;
  memcpy(table, found, smaller(found->size, sizeof *table));
  const char *lacking = !table->parameter_count                  ? "parameter_count"
                        : !table->start                          ? "start"
                        : !table->sample                         ? "sample"
                        : !table->locate                         ? "locate"
                        : !table->score && !table->natural_score ? "score"
                                                                 : NULL;
  if (lacking)
    options_reject(job, "cns.library", "has a table with no %s; set its size and its callbacks",
                   lacking);
}

static void read_family(cns_settings *self, options *job) {
  const search_space *space = &self->space;
  size_t d = space->counts[NUMBERS];
  const char *library = options_path(job, "cns.library", NULL, "a plug-in that holds a family");
  bool plugged = library && *library;
  int chosen = options_choice(job, "cns.family", "auto|full|diagonal|mixture|categorical|low-rank",
                              FAMILY_AUTO, "the kind of distribution");
  if (plugged && chosen != FAMILY_AUTO)
    options_reject(job, "cns.family", "cannot stand beside cns.library");
  else if (d && chosen == FAMILY_CATEGORICAL)
    options_reject(job, "cns.family", "needs every parameter to have choices");
  else if (!d && (plugged || (chosen != FAMILY_AUTO && chosen != FAMILY_CATEGORICAL)))
    options_reject(job, plugged ? "cns.library" : "cns.family",
                   "is for numbers, and every parameter here has choices or is held still");
  if (plugged && !job->failed)
    load_family(self, job, library);
  else if (chosen == FAMILY_MIXTURE)
    self->table = mixture_table;

  bool scored = plugged || chosen == FAMILY_MIXTURE;
  bool full = chosen == FAMILY_AUTO ? d <= MOST_FOR_FULL : chosen == FAMILY_FULL;
  bool low_rank = chosen == FAMILY_LOW_RANK;
  if (chosen == FAMILY_AUTO && !plugged && !full)
    low_rank = options_kept_flag(job, "cns.auto_low_rank",
                                 d <= MOST_FOR_LOW_RANK && self->rule == UPDATE_RANK, false,
                                 "whether \"auto\" is \"low-rank\" here, and not \"diagonal\"");
  if (low_rank && self->rule != UPDATE_RANK)
    options_reject(job, "cns.update", "must be \"rank\" for the low-rank family");
  if (d)
    self->families[NUMBERS] = scored     ? &scored_family
                              : full     ? &gaussian_family
                              : low_rank ? &low_rank_family
                                         : &diagonal_family;
  if (space->counts[CHOICES])
    self->families[CHOICES] = &categorical_family;
  int64_t components = options_integer(job, "cns.components", scored ? 3 : 0, 1, 1000,
                                       "the number of Gaussians in a mixture");
  if (components && !scored)
    options_reject(job, "cns.components", "needs family = \"mixture\" or a library");
  self->requests[NUMBERS] = (family_request){
      d, NULL, &self->table, (size_t)components, self->rule, self->system->hang_limit};
  self->requests[CHOICES] =
      (family_request){space->counts[CHOICES], space->choice_counts, NULL, 0, self->rule};
}

/* The number of a scored family's parameters; otherwise 0. */
static size_t scored_parameters(cns_settings *self, options *job) {
  family_request *request = &self->requests[NUMBERS];
  if (job->failed || self->families[NUMBERS] != &scored_family)
    return 0;
  size_t count;
  GUARDED(CALL_FAMILY, request->hang_limit,
          count = self->table.parameter_count(request->dimension, request->components));
  request->parameter_count = count;
  if (!count)
    options_reject(job, "cns.library", "has no distribution of dimension %zu with %zu components",
                   request->dimension, request->components);
  return count;
}

static void read_rate(cns_settings *self, options *job, size_t parameters) {
  const double usual[] = {[UPDATE_RANK] = parameters ? 0.3 : NAN,
                          [UPDATE_RAW] = 0.04,
                          [UPDATE_BASELINE] = 0.04,
                          [UPDATE_ZSCORE] = 0.3};
  self->rate = options_real(job, "cns.rate", usual[self->rule], 0, INFINITY,
                            "the step along the natural gradient");
  if (self->rate == 0)
    options_reject(job, "cns.rate", "must be above 0");
  if (isnan(usual[self->rule]) && !isnan(self->rate))
    options_reject(job, "cns.rate",
                   "has no effect here, as this family sets its own rates when update = \"rank\"");
  self->full_rate = options_kept_flag(job, "cns.full_rate", true, false,
                                      "whether a large generation may replace the whole shape");
  if (self->families[NUMBERS] == &gaussian_family && self->rule == UPDATE_RANK)
    self->repels = options_kept_flag(job, "cns.repel", !self->system->is_policy, false,
                                     "whether the worse samples push the mean away");
}

/* The most that take no more waves of `parallel` evaluations than the usual number does. */
static size_t filling_samples(const cns_settings *self) {
  size_t rollouts = (size_t)self->rollouts, width = larger(self->parallel, 1);
  size_t waves = (self->usual_samples * rollouts + width - 1) / width;
  return smaller(waves * width / rollouts, MOST_SAMPLES);
}

static void read_samples(cns_settings *self, options *job, size_t parameters) {
  double d = fmax((double)self->space.dimension, 1);
  /* Least squares needs several samples for each unknown. */
  size_t for_fit = self->table.natural_score ? parameters / 2 : 5 * parameters;
  self->usual_samples = smaller(4 + (size_t)(3 * log(d)) + for_fit, MOST_SAMPLES);
  /* Fewer settle for the first gait that they find, or for standing still. */
  if (self->system->is_policy)
    self->usual_samples = larger(self->usual_samples, 32);
  bool by_arrival =
      options_choice(job, "cns.order", "generation|arrival", 0,
                     "whether results are used a generation at a time, or as they come");
  size_t usual = by_arrival ? larger(self->usual_samples, self->parallel) : filling_samples(self);
  int64_t samples = options_integer(job, "cns.samples", (int64_t)usual, 2, MOST_SAMPLES,
                                    "samples in a generation, at first");
  self->samples = (size_t)samples;
  self->slots = !by_arrival ? 0 : self->parallel ? self->parallel : self->samples;
  self->requests[NUMBERS].draws_singly = by_arrival;
  if (by_arrival && (self->system->totals || self->shaping))
    options_reject(job, "cns.order", "must be \"generation\" with totals or cns.shaping");
  /* With more in flight, results are so many updates old that the search diverges. */
  if (self->slots > self->samples)
    options_reject(job, "cns.samples", "must be at least parallel, %zu, by arrival", self->slots);
  /* The default depends on the job alone, so that results do not depend on the machine. */
  const double most_values = 4e6;
  int64_t most = samples;
  while (most < 512 * samples && 2 * most <= MOST_SAMPLES &&
         2.0 * (double)most * fmax((double)self->space.field->count, (double)parameters) <=
             most_values)
    most *= 2;
  self->max_samples = (size_t)options_integer(job, "cns.max_samples", most, samples, MOST_SAMPLES,
                                              "the most samples that restarts and noise lead to");
}

static void read_rollouts(cns_settings *self, options *job) {
  const dsml_system *table = &self->system->table;
  self->scores = 1;
  if (table->step || table->advance) {
    self->steps = options_integer(job, "cns.steps", 1000, 1, 1000000000, "the steps in a rollout");
    self->scores = options_choice(job, "cns.score", "mean|final", 0,
                                  "a rollout's score: the mean over its steps, or the last");
  }
  static const char *const dynamical[] = {"cns.steps", "cns.score"};
  for (size_t i = 0; !self->steps && i < COUNT_OF(dynamical); i++)
    if (options_has(job, dynamical[i]))
      options_reject(job, dynamical[i], "needs a system that takes steps, and %s is an objective",
                     table->name);
  self->rollouts =
      options_integer(job, "cns.rollouts", 1, 1, 100000, "scores averaged for a sample, at least");
  const char *shaping = options_text(job, "cns.shaping", self->system->is_policy ? "shaping" : NULL,
                                     "an output to add to each score when samples are ranked");
  self->shaping = shaping && *shaping ? shaping : NULL;
  /* As totals change, so does the score of a point. */
  bool must_be_noisy = self->system->totals || self->shaping;
  self->noisy =
      options_flag(job, "cns.noisy", must_be_noisy, "whether to assume noise without seeing it");
  if (must_be_noisy && !self->noisy)
    options_reject(job, "cns.noisy", "must be true with totals or cns.shaping");
  self->max_effort = options_integer(
      job, "cns.max_effort", self->rule == UPDATE_RANK && !self->system->is_policy ? 256 : 1, 1,
      1 << 20, "the most that noise multiplies a generation's cost");
  self->robust_noise =
      options_kept_flag(job, "cns.robust_noise", self->max_effort > 1, false,
                        "whether a search widens as soon as noise blurs its ranking");
}

/* Whether the job leaves it to us how the evaluations are spent, and they are likely to be costly.
 */
static bool saves_evaluations(const cns_settings *self, const options *job) {
  return self->system->bridge && !self->steps && self->rollouts == 1 &&
         !options_has(job, "cns.samples") && !options_has(job, "cns.family") &&
         !options_has(job, "cns.library");
}

static void read_descent(cns_settings *self, options *job) {
  size_t reals = space_reals(&self->space);
  bool is_possible =
      reals && reals <= MOST_FOR_DESCENT && self->rule == UPDATE_RANK && !self->noisy;
  bool pays =
      self->system->has_residuals ||
      (reals <= MOST_FOR_FULL && (self->constraints->count || saves_evaluations(self, job)));
  self->descends = options_kept_flag(job, "cns.descent", is_possible && pays, false,
                                     "whether to follow slopes where the loss is smooth");
  /* Otherwise the job differs from the stored one, which is reported as that. */
  self->descends &= is_possible || options_has(job, "cns.descent");
  if (self->descends && !is_possible)
    options_reject(
        job, "cns.descent",
        "needs from 1 to %d real parameters, update = \"rank\" and a score without noise",
        MOST_FOR_DESCENT);
}

static void read_surrogate(cns_settings *self, options *job) {
  const search_space *space = &self->space;
  size_t most =
      self->slots || self->parallel > 2 ? MOST_FOR_WIDE_SURROGATE : MOST_FOR_NARROW_SURROGATE;
  bool pays = saves_evaluations(self, job) && space->dimension && space->dimension <= most &&
              space_reals(space) == space->dimension && self->rule == UPDATE_RANK && !self->noisy &&
              !self->constraints->count;
  self->surrogate = options_kept_flag(job, "cns.surrogate", pays, false,
                                      "whether a quadratic model stands in for most evaluations");
  self->surrogate &=
      (space->dimension && !space->counts[CHOICES] && !self->noisy && !self->constraints->count) ||
      options_has(job, "cns.surrogate");
  if (!self->surrogate)
    return;
  self->adapts_surrogate = options_kept_flag(job, "cns.adapt_surrogate", true, false,
                                             "whether it rests where it fails, and fills parallel");
  self->looks_ahead = self->slots || (self->adapts_surrogate && self->parallel > 2);
  if (self->constraints->count)
    options_reject(job, "cns.surrogate", "cannot model [constraints]");
  else if (self->space.counts[CHOICES])
    options_reject(job, "cns.surrogate", "cannot model parameters that have choices");
  else if (!self->space.dimension)
    options_reject(job, "cns.surrogate", "has nothing to model, as all parameters are held still");
  else if (self->space.counts[NUMBERS] > MOST_FOR_SURROGATE)
    options_reject(job, "cns.surrogate", "models up to %d coordinates, and there are %zu",
                   MOST_FOR_SURROGATE, self->space.counts[NUMBERS]);
  else if (self->rule != UPDATE_RANK || self->noisy)
    options_reject(job, "cns.surrogate", "needs update = \"rank\" and a score without noise");
}

static void read_memory(cns_settings *self, options *job) {
  const search_space *space = &self->space;
  /* Not a path option, which would have to exist on resuming as well. */
  const char *file =
      options_text(job, "start.evaluations", NULL, "a CSV file of points that have been scored");
  if (file) {
    self->evaluations = path_join(job->folder, file);
    self->evaluations_format.key = "start.decimal_mark";
    self->evaluations_format.decimal_mark = options_choice(
        job, self->evaluations_format.key, CSV_MARK_CHOICES, 0, "of that file's numbers");
  }
  /* Compiled code over real numbers seldom repeats a point, and may be quicker than looking one up.
   */
  bool pays =
      file || self->system->bridge || space->stepped || space->counts[CHOICES] || !space->dimension;
  self->remembers = options_kept_flag(job, "cns.remember", pays, false,
                                      "whether a point without noise is scored only once");
  if (file && !self->remembers)
    options_reject(job, "cns.remember", "must be true beside start.evaluations");
}

static void read_restarts(cns_settings *self, options *job) {
  const size_t most_searches = 64;
  self->restarts = options_integer(job, "cns.restarts", self->rule == UPDATE_RANK ? -1 : 0, 0,
                                   INT64_MAX, "the most restarts");
  self->scans_early = options_kept_flag(job, "cns.early_scan", true, false,
                                        "whether the first restart is a scan, and scans are brief");
  self->waits_for_gains = options_kept_flag(job, "cns.wait_for_gains", true, false,
                                            "whether a search that sets records may stay narrow");
  bool may_share = !self->slots && (!self->surrogate || self->looks_ahead) &&
                   !self->constraints->count && self->restarts < 0;
  size_t room =
      smaller(smaller(self->samples, self->parallel) / self->usual_samples, most_searches);
  int64_t most = may_share && room ? (int64_t)room - 1 : 0;
  if (self->parallel)
    self->side_searches = (size_t)options_integer(job, "cns.side_searches", most, 0, most,
                                                  "narrow restarts that run beside one");
}

static void warn_of_unused(const cns_settings *self, options *job) {
  if (!self->system->table.feasible)
    options_warn_unused(job, "cns.rejections", "without a `feasible` in the system");
  if (self->space.stepped == self->space.counts[NUMBERS])
    options_warn_unused(job, "cns.tolerance", "where every parameter has steps or choices");
  if (!self->restarts && self->max_effort == 1 && self->max_samples > self->samples)
    options_warn_unused(job, "cns.max_samples", "without restarts, and with cns.max_effort = 1");
  if (self->noisy && self->remembers)
    options_warn_unused(job, "cns.remember", "beside cns.noisy = true");
}

bool cns_settings_read(cns_settings *self, algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (cns_settings){.system = setup->system,
                         .constraints = setup->constraints,
                         .start = setup->start,
                         .key = setup->seed,
                         .parallel = setup->parallel};
  if (!space_read(&self->space, setup, err))
    return false;
  self->rule = (update_rule)options_choice(job, "cns.update", "rank|raw|baseline|zscore",
                                           UPDATE_RANK, "what stands for a sample's loss");
  read_family(self, job);
  size_t parameters = scored_parameters(self, job);
  read_rate(self, job, parameters);
  if (self->space.stepped && !parameters && self->rule == UPDATE_RANK)
    self->centres_integers =
        options_kept_flag(job, "cns.centre_integers", true, false,
                          "whether the search keeps to the middles of a grid's cells");
  read_rollouts(self, job);
  setup->shaping = self->shaping;
  self->outputs_told = outputs_told(setup);
  read_samples(self, job, parameters);
  read_descent(self, job);
  read_surrogate(self, job);
  read_memory(self, job);
  read_restarts(self, job);
  setup->ends_by_itself = self->restarts >= 0 && self->rule == UPDATE_RANK && !self->noisy;
  self->tolerance = options_real(job, "cns.tolerance", usual_tolerance, 0, 1,
                                 "the fraction of sigma at which a search has converged");
  self->rejections = options_integer(job, "cns.rejections", 100, 0, 1000000,
                                     "draws that may replace a sample outside the constraints");
  self->counts_own_digits = self->space.adapts_scale && self->tolerance == usual_tolerance;
  self->scores_start = options_kept_flag(job, "cns.score_start", true, false,
                                         "whether the start competes for the answer");
  warn_of_unused(self, job);
  return options_finish(job, "cns", err);
}

bool cns_settings_admit(options *job, double dimension, memory_budget memory, error *err) {
  const setting *given = settings_find(job->given, "cns.samples");
  double samples = given ? fmax(given->value.real, 2) : 4 + floor(3 * log(dimension));
  /* A sample has its point, its noise and its values. */
  double bytes = dimension * (SPACE_BYTES_PER_VALUE + 3 * sizeof(double) * samples);
  return options_has(job, "cns.field") ||
         memory_claim(&memory, bytes, "lower cns.samples or system.dimension", err);
}

void cns_settings_destroy(cns_settings *self) {
  space_destroy(&self->space);
  free(self->evaluations);
}
