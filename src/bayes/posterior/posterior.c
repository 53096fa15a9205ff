/* The posterior of an objective's parameters, as an algorithm. It reads the job, chooses a method,
 * and refuses any result that has not passed that method's checks. */
#include "algorithm/residual_noise.h"
#include "base/pcg.h"
#include "base/text.h"
#include "bayes/emulation/emulation.h"
#include "bayes/posterior/doubts.h"
#include "bayes/posterior/joint.h"
#include "bayes/posterior/method.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WITH_RESIDUALS = 2000 };
#define TOO_MANY "at most %d parameters, or %d of a nearly linear model that gives residuals"

typedef struct {
  const algorithm_setup *setup;
  prior prior;
  posterior_settings settings;
  double *start;
  bool has_moved_start; /* from the job's, to the best point of an earlier course */
  scorer model;
  const posterior_method *method;
  void *course; /* the method's state */
  credible_interval *intervals;
} posterior;

static const char *const columns[] = {"temperature", "effective_samples", "components", "samples"};

static void destroy(void *state) {
  posterior *self = state;
  if (self->course)
    self->method->destroy(self->course);
  scorer_destroy(&self->model);
  prior_destroy(&self->prior);
  free(self->start);
  free(self->intervals);
  free(self);
}

static bool admits(options *job, double dimension, memory_budget memory, error *err) {
  if (dimension > MOST_WITH_RESIDUALS)
    options_reject(job, "system.dimension", "is too large: [posterior] samples " TOO_MANY,
                   MOST_UNKNOWNS, MOST_WITH_RESIDUALS);
  return options_check(job, err);
}

/* The defaults are our own, and tools/benchmarks/posteriors.py measures what they achieve. */
static void read_settings(posterior_settings *self, const algorithm_setup *setup,
                          size_t dimension) {
  options *job = setup->job;
  size_t fitted = smaller(dimension, MOST_UNKNOWNS);
  int64_t usual = 200 + 4 * (int64_t)quadratic_terms(fitted);
  self->width = larger(setup->parallel, 1);
  self->precision = options_real(job, "posterior.precision", 0.025, 0.002, 0.2,
                                 "the standard error of every mean and deviation, in deviations; "
                                 "the last stages cost its inverse square");
  int64_t particles =
      options_integer(job, "posterior.particles", usual, 10 * (int64_t)(fitted + 1), 1000000,
                      "effective samples at each temperature, and more look harder for other "
                      "modes; by default 200 + 2(d + 1)(d + 2)");
  self->particles = (size_t)particles;
  self->effort = (double)particles / (double)usual;
  self->leaps = options_flag(job, "posterior.leaps", true,
                             "whether to search for modes, and skip the temperatures between");
  int64_t patience = dimension > fitted ? 10 * (int64_t)dimension : 40 * particles;
  self->patience = (size_t)options_integer(
      job, "posterior.patience", patience + (int64_t)(20 * pow(self->precision, -2)), 1, 1000000000,
      "evaluations without progress after which it gives up, unless there is a stop.cost; by "
      "default 40 particles + 20 / precision^2");
  self->samples = (size_t)options_integer(job, "posterior.samples", 4000, 1000, 10000000,
                                          "samples of equal weight to write; some are repeats");
}

/* Another run's answer, or else the parameters' starts and the middle of the others' priors. */
static double *read_start(const prior *before, const algorithm_setup *setup) {
  double *point = allocate(before->dimension, sizeof *point);
  bool has_any = options_has(setup->job, "start.from");
  if (has_any) {
    prior_encode(before, (const char *)setup->start + before->field->offset, point);
    return point;
  }
  for (size_t j = 0; j < before->dimension; j++) {
    const unknown *own = &before->unknowns[j];
    has_any |= !isnan(own->start);
    point[j] = isnan(own->start) ? marginal_from_normal(&own->marginal, 0) : own->start;
  }
  if (has_any)
    return point;
  free(point);
  return NULL;
}

/* The evaluations that sampling a nearly Gaussian posterior takes. */
static double usual_cost(const posterior *self) {
  size_t d = self->prior.dimension;
  double search = d > MOST_UNKNOWNS ? 2 * (double)d : 400 + 2 * (double)quadratic_terms(d);
  return search + 1.3 * pow(precision_among(&self->settings, d), -2);
}

static const posterior_method *method_for(const posterior *self) {
  double budget = self->setup->budget;
  if (self->prior.dimension > MOST_UNKNOWNS)
    return &linearised_method;
  bool is_small = budget > 0 && budget < fmin(FEWEST_TO_SAMPLE, usual_cost(self));
  return is_small ? &emulation_method : &importance_method;
}

static void change_method(posterior *self, const posterior_method *method) {
  self->method->destroy(self->course);
  self->method = method;
  self->course = method->create(&self->settings, &self->model);
}

static void make_room_for_start(posterior *self) {
  self->settings.start = self->start =
      reallocate(self->start, self->prior.dimension, sizeof *self->start);
  self->has_moved_start = true;
}

static void begin_at_best(posterior *self, const posterior_method *method) {
  make_room_for_start(self);
  prior_encode(&self->prior, (char *)self->model.best + self->prior.field->offset, self->start);
  change_method(self, method);
}

/* Once the budget is ample for sampling. */
static void outgrow_emulation(posterior *self) {
  const algorithm_setup *setup = self->setup;
  double left = setup->budget ? (setup->budget - setup->spent) / setup->score_cost : INFINITY;
  if (self->method == &emulation_method && left >= 2 * usual_cost(self))
    begin_at_best(self, &importance_method);
}

static void *create(algorithm_setup *setup, error *err) {
  posterior *self = allocate(1, sizeof *self);
  self->setup = setup;
  prior_read(&self->prior, setup);
  size_t d = self->prior.dimension, width = self->prior.field->count;
  bool has_residuals = setup->system->has_residuals;
  if (d > (has_residuals ? MOST_WITH_RESIDUALS : MOST_UNKNOWNS))
    options_reject(setup->job, "posterior", "samples " TOO_MANY, MOST_UNKNOWNS,
                   MOST_WITH_RESIDUALS);
  if (d > MOST_UNKNOWNS && setup->system->table.log_prior)
    options_reject(setup->job, "posterior",
                   "takes log_prior for at most %d parameters; with more, give a normal prior's "
                   "terms as further residuals, and set posterior.noise",
                   MOST_UNKNOWNS);
  read_settings(&self->settings, setup, d);
  double noise = residual_noise_read(setup, "posterior.noise");
  self->method = method_for(self);
  double bytes = self->method->bytes(&self->settings, d) +
                 2.0 * sizeof(double) * (double)self->settings.samples * (double)(width + 3);
  if (!options_finish(setup->job, "posterior", err) ||
      !memory_claim(setup->memory, bytes,
                    "lower posterior.samples, posterior.particles or posterior.patience", err)) {
    destroy(self);
    return NULL;
  }
  self->settings.start = self->start = read_start(&self->prior, setup);
  scorer_create(&self->model, setup, &self->prior, has_residuals && isnan(noise) ? 0 : noise);
  self->course = self->method->create(&self->settings, &self->model);
  self->intervals = allocate(width + 1, sizeof *self->intervals);
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    setup->columns[setup->column_count++] = columns[i];
  setup->ends_by_itself = true;
  return self;
}

static sample_table make_samples(const posterior *self) {
  const scorer *model = &self->model;
  sample_table all =
      samples_create(self->settings.samples, self->prior.field->count, scorer_infers_noise(model));
  self->method->fill(self->course, &all);
  all.log_evidence_error = hypot(all.log_evidence_error, self->prior.log_mass_error);
  for (size_t i = 0; all.noises && all.effective > 0 && i < all.count; i++)
    all.noises[i] =
        scorer_draw_noise(model, all.losses[i], key_child(scorer_key(model, KEY_NOISES), i));
  return all;
}

static void bind(void *state, archive *store, const void *answer) {
  posterior *self = state;
  prior_bind(&self->prior, store);
  scorer_bind(&self->model, store, answer);
  if (store->loading && archive_find(store, "posterior/moved/start"))
    make_room_for_start(self);
  if (self->has_moved_start)
    archive_reals(store, "posterior/moved/start", self->start, self->prior.dimension);
  if (store->loading && self->method != &linearised_method)
    change_method(self, emulation_is_stored(store) ? &emulation_method : &importance_method);
  self->method->bind(self->course, store);
  if (store->loading && !store->mismatch)
    outgrow_emulation(self);
  if (store->loading)
    return;
  sample_table all = make_samples(self);
  samples_save(&all, store);
  samples_destroy(&all);
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  posterior *self = state;
  scorer_begin(&self->model);
  bool ok = (self->prior.dimension > MOST_UNKNOWNS || prior_prepare(&self->prior, err)) &&
            self->method->propose(self->course, err);
  *round = scorer_round(&self->model);
  return ok;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  posterior *self = state;
  bool is_outdated = scorer_recount(&self->model);
  scored_point *points = scorer_take(&self->model, result);
  method_progress now = {.is_generation = true};
  if (is_outdated)
    begin_at_best(self, self->method);
  else
    now = self->method->take(self->course, points, self->model.points.count);
  free(points);
  result->generation = now.is_generation;
  result->is_whole = !now.is_generation;
  const double row[] = {now.temperature, now.effective, now.components,
                        (double)self->model.trial.rows};
  memcpy(result->columns, row, sizeof row);
  outgrow_emulation(self); /* scores may say that they cost less than 1 */
}

static const void *answer(void *state) {
  return ((posterior *)state)->model.best;
}

/* A residual may be 0 at the first few points by chance. */
static bool has_counted(const scorer *model) {
  return model->observations == model->residual_count ||
         model->scored > (int64_t)model->prior->dimension;
}

/* What no number of evaluations would mend. */
static const char *lasting_fault(const posterior *self) {
  const scorer *model = &self->model;
  if (scorer_infers_noise(model) && model->observations &&
      (size_t)model->observations <= self->prior.dimension && has_counted(model))
    return "the noise cannot be inferred without more residuals than parameters; set "
           "posterior.noise to the deviation of each residual";
  if (scorer_infers_noise(model) && model->best_score == 0)
    return "the model fits exactly, so there is no noise to infer; set posterior.noise to the "
           "deviation of each residual";
  return prior_fault(&self->prior);
}

static char *fault_of(const posterior *self) {
  const double too_large = 1e14; /* a double then resolves no more than a fiftieth of a nat */
  const scorer *model = &self->model;
  double least = -simulator_sign(self->setup->system) * model->best_score;
  if ((isfinite(scorer_stand_in(model)) && least == model->worst_score) ||
      (isfinite(model->height) && fabs(model->height) > too_large))
    return text_format("no point has had a loss under %.4g, which looks like a stand-in for the "
                       "impossible; state what is possible with feasible or log_prior, or give "
                       "[start] a point that is",
                       least);
  return self->method->fault(self->course);
}

static method_outlook outlook_of(const posterior *self) {
  method_outlook own = lasting_fault(self) ? METHOD_HOPELESS : self->method->outlook(self->course);
  return own == METHOD_SLOW && self->setup->budget ? METHOD_GOES_ON : own;
}

static stop_reason finished(void *state) {
  method_outlook own = outlook_of(state);
  return own == METHOD_GOES_ON     ? STOP_NONE
         : own == METHOD_CONVERGED ? STOP_CONVERGED
                                   : STOP_UNRELIABLE;
}

static char *refusal(void *state) {
  static const char *const remedies[] = {
      [METHOD_GOES_ON] = ". The budget ran out; raise the limit in [stop] to go on",
      [METHOD_CONVERGED] = "",
      [METHOD_SLOW] = ". The sampler gave up, and goes on only if stop.cost is set",
      [METHOD_HOPELESS] = ""};
  const posterior *self = state;
  char *fault = lasting_fault(self) ? text_copy(lasting_fault(self)) : fault_of(self);
  char *text =
      fault ? text_format("the samples may not be used: %s%s", fault, remedies[outlook_of(self)])
            : NULL;
  free(fault);
  return text;
}

static void scoring(void *state, answer_scoring *result) {
  const scorer *model = &((posterior *)state)->model;
  result->known = result->recorded = !model->drew;
  result->mean = model->best_score;
}

static posterior_summary summarise(void *state) {
  posterior *self = state;
  sample_table all = make_samples(self);
  posterior_summary found = samples_summarise(&all, &self->prior, self->intervals);
  samples_destroy(&all);
  return found;
}

static void doubts(void *state, char **text) {
  const posterior *self = state;
  const scorer *model = &self->model;
  char *fault = fault_of(self);
  if (fault || lasting_fault(self))
    text_append(text, "the samples have not passed their checks, so do not use them\n");
  else
    self->method->doubts(self->course, text);
  if (model->drew)
    text_append(
        text, "the loss draws random numbers, so this is the posterior of the mean of exp(-loss); "
              "that is right only if each is an unbiased estimate of the likelihood\n");
  if (!fault && model->noise > 0)
    doubts_of_noise(model->best_score, (double)model->observations, self->prior.dimension,
                    model->noise, text);
  free(fault);
}

static void advise(void *state, int working, char **text) {
  const posterior *self = state;
  text_append(
      text,
      "A nearly Gaussian posterior takes about %.0f evaluations, and others several times that.\n",
      100 * round(usual_cost(self) / 100));
  if (self->method == &emulation_method)
    text_append(text, "The budget is less, so the samples will come from a model of the loss.\n");
  if (scorer_infers_noise(&self->model))
    text_append(text, "The noise is inferred. If the residuals are in units of their errors, and "
                      "those are known, set posterior.noise = 1.\n");
}

const algorithm posterior_algorithm = {.table = "posterior",
                                       .takes_any_parameter = true,
                                       .asks_for_points = true,
                                       .keeps_evaluations = true, /* for predictive bands */
                                       .judges_failures = true,
                                       .admits = admits,
                                       .create = create,
                                       .destroy = destroy,
                                       .bind = bind,
                                       .ask = ask,
                                       .tell = tell,
                                       .answer = answer,
                                       .finished = finished,
                                       .scoring = scoring,
                                       .summarise = summarise,
                                       .refusal = refusal,
                                       .doubts = doubts,
                                       .advise = advise};
