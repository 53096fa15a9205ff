#include "optimise/settings.h"

#include "algorithm/residual_noise.h"
#include "base/files.h"
#include "base/text.h"
#include "model/guard.h"
#include "model/library.h"

#include <stdlib.h>
#include <string.h>

enum { FAMILY_AUTO, FAMILY_FULL, FAMILY_DIAGONAL, FAMILY_CATEGORICAL, FAMILY_LOW_RANK };

/* Past this, learning a covariance takes more evaluations than most budgets hold. */
enum { MOST_FOR_FULL = 200 };
/* A quadratic costs the sixth power of the dimension: a second at 40. Beside descents it earns
 * nothing past 10, or in a wide job 20. A descent's step costs the third power. */
enum { MOST_FOR_NARROW_SURROGATE = 10, MOST_FOR_WIDE_SURROGATE = 20, MOST_FOR_SURROGATE = 40 };
enum { MOST_FOR_DESCENT = 1000, MOST_WIDTH_TO_EXPLORE = 256 };
enum { LEAST_FOR_POLICY = 32 };
/* Restarts double the samples nine times, as IPOP-CMA-ES does, within 32 MB for each copy. */
enum { MOST_GROWTH = 512, MOST_VALUES = 4000000 };
/* A front has many short searches. */
enum { MOST_GROWTH_FOR_FRONT = 4 };

static void load_family(search_settings *self, options *job, const char *path) {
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

static void read_family(search_settings *self, options *job) {
  const search_space *space = &self->space;
  size_t d = space->counts[NUMBERS];
  const char *library =
      options_path(job, "cns.library", NULL, "a plug-in that holds a family of your own");
  bool plugged = library && *library;
  int chosen =
      options_choice(job, "cns.family", FAMILY_CHOICES, FAMILY_AUTO, "the kind of distribution");
  if (plugged && chosen != FAMILY_AUTO)
    options_reject(job, "cns.family", "cannot stand beside cns.library");
  else if (d && chosen == FAMILY_CATEGORICAL)
    options_reject(job, "cns.family", "needs every parameter to have choices");
  else if (!d && (plugged || (chosen != FAMILY_AUTO && chosen != FAMILY_CATEGORICAL)))
    options_reject(job, plugged ? "cns.library" : "cns.family",
                   "is for numbers, and every parameter here has choices or is held still");
  if (plugged && !job->failed)
    load_family(self, job, library);
  bool full = chosen == FAMILY_AUTO ? d <= MOST_FOR_FULL : chosen == FAMILY_FULL;
  bool low_rank = chosen == FAMILY_AUTO
                      ? !plugged && !full && d <= MOST_FOR_LOW_RANK && self->rule == UPDATE_RANK
                      : chosen == FAMILY_LOW_RANK;
  self->is_customised = plugged || chosen != FAMILY_AUTO;
  if (low_rank && self->rule != UPDATE_RANK)
    options_reject(job, "cns.update", "must be \"rank\" for the low-rank family");
  if (d)
    self->families[NUMBERS] = plugged    ? &scored_family
                              : full     ? &gaussian_family
                              : low_rank ? &low_rank_family
                                         : &diagonal_family;
  if (space->counts[CHOICES])
    self->families[CHOICES] = &categorical_family;
  int64_t components = options_integer(job, "cns.components", plugged ? 3 : 0, 1, 1000,
                                       "a count for that family; by default 3");
  if (components && !plugged)
    options_reject(job, "cns.components", "needs cns.library");
  self->requests[NUMBERS] = (family_request){
      d, NULL, &self->table, (size_t)components, self->rule, self->system->hang_limit};
  self->requests[CHOICES] =
      (family_request){space->counts[CHOICES], space->choice_counts, NULL, 0, self->rule};
}

/* The number of a scored family's parameters; otherwise 0. */
static size_t scored_parameters(search_settings *self, options *job) {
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

static void read_rate(search_settings *self, options *job, size_t parameters) {
  /* The paper's code has 0.001, and sums over its 40 samples. The other is our own. */
  const double papers_rate = 0.04, plug_ins_rate = 0.3;
  double usual = self->rule != UPDATE_RANK ? papers_rate : parameters ? plug_ins_rate : NAN;
  self->rate = options_real(job, "cns.rate", usual, 0, INFINITY,
                            "the step along the natural gradient; by default the family's, 0.3 for "
                            "a plug-in, or 0.04 unless update is \"rank\"");
  if (self->rate == 0)
    options_reject(job, "cns.rate", "must be above 0");
  if (isnan(usual) && !isnan(self->rate))
    options_reject(job, "cns.rate",
                   "has no effect here, as this family sets its own rates when update = \"rank\"");
}

size_t filling_samples(size_t usual, size_t rollouts, size_t parallel) {
  size_t width = larger(parallel, 1);
  size_t waves = (usual * rollouts + width - 1) / width;
  return smaller(waves * width / rollouts, MOST_SAMPLES);
}

static void read_samples(search_settings *self, options *job, size_t parameters) {
  /* Least squares needs several samples for each unknown. */
  size_t for_fit = self->table.natural_score ? parameters / 2 : 5 * parameters;
  self->usual_samples =
      smaller(usual_samples_in((double)self->space.dimension) + for_fit, MOST_SAMPLES);
  /* Fewer settle for the first gait that they find, or for standing still. */
  if (self->system->is_policy)
    self->usual_samples = larger(self->usual_samples, LEAST_FOR_POLICY);
  bool by_arrival =
      options_choice(job, "cns.order", "generation|arrival", 0,
                     "whether results are used a generation at a time, or as they come");
  size_t usual = by_arrival
                     ? larger(self->usual_samples, self->parallel)
                     : filling_samples(self->usual_samples, (size_t)self->rollouts, self->parallel);
  int64_t samples = options_integer(job, "cns.samples", (int64_t)usual, 2, MOST_SAMPLES,
                                    "samples in a generation, at first; by default 4 + 3 ln d, or "
                                    "32 for networks, or enough to fill parallel");
  self->samples = (size_t)samples;
  self->is_customised |= self->samples != usual;
  self->slots = !by_arrival ? 0 : self->parallel ? self->parallel : self->samples;
  self->requests[NUMBERS].draws_singly = by_arrival;
  if (by_arrival && (self->system->totals || self->shaping))
    options_reject(job, "cns.order", "must be \"generation\" with totals or cns.shaping");
  /* With more in flight, results are so many updates old that the search diverges. */
  if (self->slots > self->samples)
    options_reject(job, "cns.samples", "must be at least parallel, %zu, by arrival", self->slots);
  /* The default depends on the job alone, so that results do not depend on the machine. */
  size_t values = larger(larger(self->space.field->count, parameters), self->outputs_told);
  int64_t most = samples;
  int64_t growth = self->system->objectives.count ? MOST_GROWTH_FOR_FRONT : MOST_GROWTH;
  while (most < growth * samples && 2 * (size_t)most <= MOST_VALUES / values)
    most *= 2;
  self->max_samples =
      (size_t)options_integer(job, "cns.max_samples", most, samples, MOST_SAMPLES,
                              "the most samples that restarts and noise lead to; by default 512 "
                              "times samples, within 4 million values");
}

rollout_settings rollout_settings_read(const simulator *system, options *job) {
  const dsml_system *table = &system->table;
  rollout_settings read = {.scores = 1};
  if (table->step || table->advance) {
    read.steps = options_integer(job, "cns.steps", 1000, 1, 1000000000,
                                 "the steps in a rollout of a dynamical system");
    read.scores = options_choice(job, "cns.score", "mean|final", 0,
                                 "a rollout's score: the mean over its steps, or the last");
  }
  static const char *const dynamical[] = {"cns.steps", "cns.score"};
  for (size_t i = 0; !read.steps && i < COUNT_OF(dynamical); i++)
    if (options_has(job, dynamical[i]))
      options_reject(job, dynamical[i], "needs a system that takes steps, and %s is an objective",
                     table->name);
  read.count = options_integer(job, "cns.rollouts", 1, 1, 100000,
                               "the least number of scores that are averaged for a sample");
  return read;
}

static void read_rollouts(search_settings *self, options *job) {
  rollout_settings read = rollout_settings_read(self->system, job);
  self->steps = read.steps;
  self->scores = read.scores;
  self->rollouts = read.count;
  const char *shaping = options_text(job, "cns.shaping", self->system->is_policy ? "shaping" : NULL,
                                     "an output to add to each score when samples are ranked, and "
                                     "nowhere else; it makes the job noisy");
  self->shaping = shaping && *shaping ? shaping : NULL;
  /* As totals change, so does the score of a point. */
  bool must_be_noisy = self->system->totals || self->shaping;
  self->noisy = options_flag(
      job, "cns.noisy", must_be_noisy,
      "whether to assume noise from the start, for a model whose randomness seldom shows");
  if (must_be_noisy && !self->noisy)
    options_reject(job, "cns.noisy", "must be true with totals or cns.shaping");
  self->max_effort = options_integer(
      job, "cns.max_effort",
      self->rule == UPDATE_RANK && !self->system->is_policy && !self->system->objectives.count ? 256
                                                                                               : 1,
      1, 1 << 20, "the most that noise multiplies a generation's cost by");
}

static bool saves_evaluations(const search_settings *self) {
  return self->is_costly && !self->is_customised && !self->steps && self->rollouts == 1;
}

static void read_descent(search_settings *self, options *job) {
  size_t reals = space_reals(&self->space);
  bool is_possible = reals && reals <= MOST_FOR_DESCENT && self->rule == UPDATE_RANK &&
                     (!self->noisy || (self->space.dimension <= MOST_IN_MODEL &&
                                       !self->system->totals && !self->shaping));
  bool pays = self->system->has_residuals ||
              (reals <= MOST_FOR_FULL && (self->constraints->count || saves_evaluations(self)));
  self->descends = options_flag(
      job, "cns.descent", is_possible && pays,
      "whether descents follow local models to the nearest minimum; by default where that pays");
  if (self->descends && !is_possible)
    options_reject(
        job, "cns.descent",
        "needs update = \"rank\", and from 1 to %d real parameters, or under noise to %d",
        MOST_FOR_DESCENT, MOST_IN_MODEL);
}

static void read_surrogate(search_settings *self, options *job) {
  const search_space *space = &self->space;
  size_t most =
      self->slots || self->parallel > 2 ? MOST_FOR_WIDE_SURROGATE : MOST_FOR_NARROW_SURROGATE;
  bool pays = saves_evaluations(self) && space->dimension && space->dimension <= most &&
              space_is_all_real(space) && self->rule == UPDATE_RANK && !self->noisy &&
              !self->constraints->output_count;
  self->surrogate = options_flag(
      job, "cns.surrogate", pays,
      "whether the global model and the surrogate save evaluations; by default where that pays");
  if (!self->surrogate)
    return;
  self->looks_ahead = self->slots || self->parallel > 2;
  if (self->constraints->output_count)
    options_reject(job, "cns.surrogate", "cannot model [constraints] or [objectives]");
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

/* A search of real numbers that is to end at its first minimum needs no other. */
static bool is_worth_exploring(const search_settings *self, const options *job) {
  bool is_declined = !self->surrogate && options_has(job, "cns.surrogate");
  return saves_evaluations(self) && !is_declined && self->space.dimension && self->fits_models &&
         space_is_boxed(&self->space) && self->rule == UPDATE_RANK &&
         !self->system->has_residuals && !self->system->totals && !self->shaping &&
         !self->system->objectives.count && search_width(self) <= MOST_WIDTH_TO_EXPLORE &&
         (self->restarts || !space_is_all_real(&self->space));
}

static void read_memory(search_settings *self, options *job) {
  const search_space *space = &self->space;
  /* Not a path option, which would have to exist on resuming as well. */
  const char *file =
      options_text(job, "start.evaluations", NULL,
                   "a CSV file of points that have been scored, for [cns] to start from");
  if (file) {
    self->evaluations = path_join(job->folder, file);
    self->evaluations_format.key = "start.decimal_mark";
    self->evaluations_format.decimal_mark =
        options_choice(job, self->evaluations_format.key, CSV_MARK_CHOICES, 0,
                       "that file's decimal mark, where it leaves that open");
  }
  /* A cheap model over real numbers seldom repeats a point, and may be quicker than looking it up.
   */
  bool pays = file || self->is_costly || space_reals(space) < larger(space->dimension, 1);
  self->remembers = options_flag(job, "cns.remember", pays,
                                 "whether a point without noise is scored only once; by default if "
                                 "costly, or with steps, integers or choices");
  if (file && !self->remembers)
    options_reject(job, "cns.remember", "must be true beside start.evaluations");
}

static void check_objectives(const search_settings *self, options *job) {
  const simulator *system = self->system;
  const char *rival = system->has_residuals       ? "residuals"
                      : system->totals            ? "totals"
                      : self->shaping             ? "cns.shaping"
                      : self->rule != UPDATE_RANK ? "a cns.update other than \"rank\""
                                                  : NULL;
  if (system->objectives.count && rival)
    options_reject(job, "objectives", "cannot stand beside %s", rival);
}

static void warn_of_unused(const search_settings *self, options *job) {
  if (!self->system->table.feasible)
    options_warn_unused(job, "cns.rejections", "without a `feasible` in the system");
  if (self->space.stepped == self->space.counts[NUMBERS])
    options_warn_unused(job, "cns.tolerance", "where every parameter has steps or choices");
  if (!self->restarts && self->max_effort == 1 && self->max_samples > self->samples)
    options_warn_unused(job, "cns.max_samples", "without restarts, and with cns.max_effort = 1");
  if (self->noisy && self->remembers)
    options_warn_unused(job, "cns.remember", "beside cns.noisy = true");
}

bool search_settings_read(search_settings *self, algorithm_setup *setup, error *err) {
  options *job = setup->job;
  *self = (search_settings){.system = setup->system,
                            .constraints = setup->constraints,
                            .start = setup->start,
                            .key = setup->seed,
                            .parallel = setup->parallel};
  if (!space_read(&self->space, setup, err))
    return false;
  self->rule = (update_rule)options_choice(job, "cns.update", "rank|raw|baseline", UPDATE_RANK,
                                           "what stands for a sample's loss: its rank, the loss as "
                                           "in the paper, or that less the batch's mean");
  self->is_costly = setup->is_costly =
      options_flag(job, "cns.costly", setup->is_costly,
                   "whether to spend milliseconds on each point to save evaluations; by default "
                   "true, but for built-in systems");
  read_family(self, job);
  size_t parameters = scored_parameters(self, job);
  read_rate(self, job, parameters);
  read_rollouts(self, job);
  setup->shaping = self->shaping;
  self->outputs_told = outputs_told(setup);
  read_samples(self, job, parameters);
  read_descent(self, job);
  read_surrogate(self, job);
  read_memory(self, job);
  self->fits_models = (self->descends || self->system->has_residuals || saves_evaluations(self)) &&
                      self->space.dimension <= MOST_IN_MODEL;
  self->restarts =
      options_integer(job, "cns.restarts", self->rule == UPDATE_RANK ? -1 : 0, 0, INT64_MAX,
                      "the most restarts, after which the run has converged; by default no limit, "
                      "or 0 unless update is \"rank\"");
  self->explores = is_worth_exploring(self, job);
  setup->ends_by_itself = self->restarts >= 0 && self->rule == UPDATE_RANK && !self->noisy;
  self->tolerance =
      options_real(job, "cns.tolerance", USUAL_TOLERANCE, 0, 1,
                   "a search ends when every deviation is below this fraction of its sigma");
  self->rejections = options_integer(job, "cns.rejections", 100, 0, 1000000,
                                     "draws that may replace a sample which feasible rejects");
  self->counts_own_digits = self->tolerance == USUAL_TOLERANCE;
  self->scores_start = options_flag(job, "cns.score_start", true,
                                    "whether the start is scored, and competes for the answer");
  self->noise = residual_noise_read(setup, "cns.noise");
  check_objectives(self, job);
  warn_of_unused(self, job);
  return options_finish(job, "cns", err);
}

char *search_flat_refusal(const simulator *system) {
  return text_format("every point has had the same %s, so the search had nothing to go by; check "
                     "that the model reads its parameters, and how it rounds",
                     simulator_score_name(system));
}

void search_settings_destroy(search_settings *self) {
  space_destroy(&self->space);
  free(self->evaluations);
}
