/* Streaming Bayesian inference, as an algorithm. A generation is one observation. */
#include "base/moments.h"
#include "base/text.h"
#include "bayes/filter/checks.h"
#include "bayes/filter/estimates.h"
#include "bayes/filter/filter.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  likelihood model;
  observations data;
  filter_settings settings;
  filter filter;
  /* The latest posterior; the answer is its mean with the latest observation. */
  double mean[MAX_LATENT], covariance[MAX_LATENT * MAX_LATENT];
  void *answer;
  credible_interval intervals[MAX_LATENT];
} inference;

static const char *const columns[] = {"time", "mean", "spread", "diffusion"};

static void read_settings(filter_settings *self, options *job, const likelihood *model,
                          size_t parallel) {
  const double published_rate = 0.4; /* that of the paper's experiment */
  const size_t dimension = model->dimension, least_samples = 40, samples_per_term = 4; /* our own */
  int64_t terms = (int64_t)quadratic_terms(dimension);
  self->as_published = options_choice(job, "inference.update", "bayes|published", 0,
                                      "the flow followed closely, or the paper's single step");
  self->rate = options_real(
      job, "inference.rate", self->as_published ? published_rate : 1, 1e-9, 1e3,
      "the flow per observation, where 1 is Bayes's rule; by default 1, or 0.4 as published");
  self->substeps = options_integer(
      job, "inference.substeps", self->as_published ? 1 : 4, 1, self->as_published ? 1 : 100000,
      "the fewest steps per observation; by default 4, or 1 as published");
  self->diffusion_given =
      likelihood_read_each(model, job, "inference.diffusion", self->diffusion,
                           "the variance that a value gains in a unit of time, or 0 for constants; "
                           "by default chosen from the data") ||
      self->as_published;
  for (size_t i = 0; i < dimension; i++)
    if (self->diffusion[i] < 0)
      options_reject(job, "inference.diffusion", "must be finite and at least 0");
  size_t usual = larger(larger(samples_per_term * (size_t)terms, least_samples),
                        parallel / bank_size(dimension, self->diffusion_given));
  self->samples = (size_t)options_integer(
      job, "inference.samples", (int64_t)usual, 2 * terms, 1000000,
      "likelihoods per step and filter; by default the most of 40, 2(d + 1)(d + 2) and parallel");
}

static void update_answer(inference *self) {
  const track *record = &self->filter.record;
  const field *part = &self->filter.system->fields[self->model.latent_field];
  size_t d = self->model.dimension, rows = (size_t)record->rows;
  if (rows) {
    memcpy(self->mean, record->means + (rows - 1) * d, d * sizeof(double));
    memcpy(self->covariance, record->covariances + (rows - 1) * d * d, d * d * sizeof(double));
  } else {
    double diffusion[MAX_LATENT];
    bank_summarise(&self->filter.settled, 0, self->mean, self->covariance, diffusion);
  }
  filter_fill_latest(&self->filter, self->answer);
  double *latent = (double *)((char *)self->answer + part->offset);
  for (size_t i = 0; i < d; i++)
    latent[i] = latent_to_user(&self->model.latent[i], self->mean[i]);
}

static void destroy(void *state) {
  inference *self = state;
  filter_destroy(&self->filter);
  observations_destroy(&self->data);
  likelihood_destroy(&self->model);
  free(self->answer);
  free(self);
}

static bool claim(const inference *self, const algorithm_setup *setup, error *err) {
  double bytes =
      track_bytes(&self->model, &self->data) + filter_bytes(&self->settings, self->model.dimension);
  return memory_claim(setup->memory, bytes, "lower inference.samples or shorten inference.data",
                      err);
}

static void *create(algorithm_setup *setup, error *err) {
  inference *self = allocate(1, sizeof *self);
  likelihood_read(&self->model, setup);
  observations_declare(&self->data, &self->model, setup->job);
  read_settings(&self->settings, setup->job, &self->model, setup->parallel);
  if (!options_finish(setup->job, "inference", err) ||
      !observations_load(&self->data, &self->model, err) || !claim(self, setup, err)) {
    destroy(self);
    return NULL;
  }
  filter_create(&self->filter, &self->settings, &self->model, &self->data, setup);
  self->answer = memcpy(state_create(setup->system), setup->start, setup->system->state_bytes);
  update_answer(self);
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    setup->columns[setup->column_count++] = columns[i];
  setup->ends_by_itself = true;
  return self;
}

static void bind(void *state, archive *store, const void *answer) {
  inference *self = state;
  filter_bind(&self->filter, store);
  size_t shape[] = {self->model.dimension, self->model.dimension};
  if (store->loading) {
    update_answer(self);
    return;
  }
  estimates_add(&self->filter.record, store);
  archive_reals(store, "cns/mean", self->mean, shape[0]);
  archive_bind(store, "cns/covariance", DSML_F64, 2, shape, self->covariance);
}

static bool any_explained(const track *record) {
  for (int64_t row = 0; row < record->rows; row++)
    if (isfinite(record->log_predictives[row]))
      return true;
  return false;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  inference *self = state;
  if (filter_has_ended(&self->filter))
    return FAIL(err, STATUS_FAILED, "%s: no observation had a finite likelihood", self->data.path);
  *round = (trial_round){filter_ask(&self->filter, key), 1};
  return true;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  inference *self = state;
  const track *record = &self->filter.record;
  size_t row = (size_t)record->rows, d = self->model.dimension;
  bool has_observed = filter_tell(&self->filter);
  if (!self->filter.steps)
    update_answer(self);
  if (!has_observed)
    return;
  double score = simulator_sign(self->filter.system) * record->log_predictives[row];
  *result =
      (outcome){.generation = true,
                .score = score,
                .best = isfinite(score) ? score : NAN,
                .non_finite = self->filter.non_finite,
                .columns = {self->data.times[row], record->means[row * d],
                            sqrt(record->covariances[row * d * d]), record->diffusions[row * d]}};
}

static const void *answer(void *state) {
  return ((inference *)state)->answer;
}

static stop_reason finished(void *state) {
  const filter *source = &((inference *)state)->filter;
  return filter_has_ended(source) && any_explained(&source->record) ? STOP_END_OF_DATA : STOP_NONE;
}

/* Each observation was predicted before it was seen, so these scores are fresh already. */
static void scoring(void *state, answer_scoring *result) {
  const filter *source = &((inference *)state)->filter;
  moments scores = {0};
  for (int64_t row = 0; row < source->record.rows; row++)
    moments_add(&scores, source->record.log_predictives[row]);
  result->known = true;
  result->mean = simulator_sign(source->system) * moments_mean(&scores);
  result->standard_error = moments_standard_error(&scores);
}

static bool write_files(void *state, const char *folder, error *err) {
  return estimates_write(&((inference *)state)->filter.record, folder, err);
}

static posterior_summary summarise(void *state) {
  inference *self = state;
  for (size_t i = 0, d = self->model.dimension; i < d; i++)
    self->intervals[i] =
        estimate_interval(&self->model.latent[i], self->mean[i], sqrt(self->covariance[i * d + i]));
  return (posterior_summary){self->intervals};
}

static char *refusal(void *state) {
  const track *record = &((inference *)state)->filter.record;
  char *fault = check_form(record);
  return fault ? fault : check_predictions(record);
}

static void doubts(void *state, char **text) {
  check_partial_rows(&((inference *)state)->filter.record, text);
}

static void advise(void *state, int working, char **text) {
  const inference *self = state;
  size_t whole = 0;
  for (size_t row = 0; row < self->data.rows; row++)
    whole += observation_is_usable(&self->data, &self->model, row);
  text_append(text, "The data have %zu rows, of which %zu are gaps, at times from %g to %g.\n",
              self->data.rows, self->data.rows - whole, self->data.times[0],
              self->data.times[self->data.rows - 1]);
  text_append(text, "Each observation takes at least inference.substeps rounds.\n");
}

const algorithm inference_algorithm = {.table = "inference",
                                       .width_key = "inference.samples",
                                       .needs = {.observations = true},
                                       .stream_key = "inference.data",
                                       .admits = likelihood_admit,
                                       .create = create,
                                       .destroy = destroy,
                                       .bind = bind,
                                       .ask = ask,
                                       .tell = tell,
                                       .answer = answer,
                                       .finished = finished,
                                       .scoring = scoring,
                                       .write = write_files,
                                       .summarise = summarise,
                                       .refusal = refusal,
                                       .doubts = doubts,
                                       .advise = advise};
