/* The posterior of an objective's parameters, as an algorithm. A generation is a stage, or as much
 * of one as the budget allows. A point's streams are named by its number, so a stage that is cut
 * in two draws the same points. */
#include "algorithm/residual_noise.h"
#include "base/pcg.h"
#include "base/text.h"
#include "bayes/posterior/doubts.h"
#include "bayes/posterior/sampler.h"
#include "bayes/posterior/samples.h"
#include "model/workspace.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_DRAWS, KEY_SCORES, KEY_SAMPLES };
enum { MOST_REJECTED = 1000000 };
enum { EFFECTIVE_TO_JUDGE = 100 }; /* with fewer, the data and the noise are not checked */

typedef struct {
  const algorithm_setup *setup;
  prior prior;
  sampler sampler;
  size_t sample_count;
  double noise; /* a residual's deviation: NAN if the loss stands as it is, and 0 if unknown */

  void *answer;                /* the most probable point that has been scored */
  double height, answer_score; /* its log density, and the system's own score */
  int64_t drew, residual_count;
  credible_interval *intervals;

  /* The round that was asked for. */
  trial trial;
  int64_t tried;
  double *points, *scores;
  void *rows, *state;
} posterior;

static const char *const columns[] = {"temperature", "effective_samples", "components", "samples"};

static void destroy(void *state) {
  posterior *self = state;
  sampler_destroy(&self->sampler);
  prior_destroy(&self->prior);
  free(self->answer);
  free(self->intervals);
  free(self->points);
  free(self->rows);
  free(self->state);
  free(self);
}

static bool admits(options *job, double dimension, memory_budget memory, error *err) {
  if (dimension > MOST_UNKNOWNS)
    options_reject(job, "system.dimension",
                   "is too large: [posterior] samples at most %d parameters", MOST_UNKNOWNS);
  return options_check(job, err);
}

static void *create(algorithm_setup *setup, error *err) {
  posterior *self = allocate(1, sizeof *self);
  *self = (posterior){setup, .height = -INFINITY, .answer_score = NAN};
  sampler_settings settings;
  prior_read(&self->prior, setup);
  if (self->prior.dimension > MOST_UNKNOWNS)
    options_reject(setup->job, "posterior", "samples at most %d parameters", MOST_UNKNOWNS);
  if (setup->system->field_count == 1)
    options_warn_unused(setup->job, "start.from", "on a posterior, which begins from its prior");
  sampler_read(&settings, setup, self->prior.dimension);
  self->sample_count = (size_t)options_integer(setup->job, "posterior.samples", 4000, 1000,
                                               10000000, "samples of equal weight to write");
  self->noise = residual_noise_read(setup, "posterior.noise");
  double bytes = sampler_bytes(&settings, self->prior.dimension) +
                 sizeof(double) * ((double)self->sample_count + (double)settings.patience / 4) *
                     (double)(self->prior.field->count + 3);
  if (!options_finish(setup->job, "posterior", err) ||
      !memory_claim(setup->memory, bytes,
                    "lower posterior.samples, posterior.particles or posterior.patience", err)) {
    destroy(self);
    return NULL;
  }
  sampler_create(&self->sampler, &settings, &self->prior);
  self->answer = memcpy(state_create(setup->system), setup->start, setup->system->state_bytes);
  self->state = memcpy(state_create(setup->system), setup->start, setup->system->state_bytes);
  self->intervals = allocate(self->prior.field->count + 1, sizeof *self->intervals);
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    setup->columns[setup->column_count++] = columns[i];
  setup->ends_by_itself = true;
  return self;
}

static uint64_t key_for(const posterior *self, uint64_t purpose) {
  return key_child(key_child(self->setup->seed, 0), purpose);
}

static sample_table make_samples(const posterior *self) {
  const weighing *found = &self->sampler.weighing;
  const draws *scored = &self->sampler.draws;
  sample_table all = samples_create(self->sample_count, self->prior.field->count, false);
  if (!(found->effective > 0))
    return all;
  size_t *chosen = allocate(all.count, sizeof *chosen);
  weighing_resample(found, scored, key_for(self, KEY_SAMPLES), chosen, all.count);
  for (size_t i = 0; i < all.count; i++)
    samples_put(&all, i, &self->prior, draws_point(scored, chosen[i]),
                scored->items[chosen[i]].loss);
  free(chosen);
  all.log_evidence = found->log_evidence;
  all.log_evidence_error = found->log_evidence_error;
  all.effective = found->effective;
  all.pareto_k = found->pareto_k;
  return all;
}

static void bind(void *state, archive *store, const void *answer) {
  posterior *self = state;
  prior_bind(&self->prior, store);
  sampler_bind(&self->sampler, store);
  archive_real(store, "posterior/draws/answer_height", &self->height);
  archive_real(store, "posterior/draws/answer_score", &self->answer_score);
  archive_integer(store, "posterior/draws/drew", &self->drew);
  archive_integer(store, "posterior/draws/residual_count", &self->residual_count);
  if (store->loading) {
    memcpy(self->answer, answer, self->setup->system->state_bytes);
    return;
  }
  sample_table all = make_samples(self);
  samples_save(&all, store);
  samples_destroy(&all);
}

static size_t rows_to_ask(const posterior *self) {
  const algorithm_setup *setup = self->setup;
  double wanted = (double)sampler_wanted(&self->sampler);
  double left = setup->budget ? ceil((setup->budget - setup->spent) / setup->score_cost) : wanted;
  return (size_t)fmax(fmin(wanted, left), 1);
}

/* A point that the bounds or the system's `feasible` rule out costs no evaluation. */
static bool draw_row(posterior *self, size_t row, error *err) {
  const draws *scored = &self->sampler.draws;
  const field *part = self->prior.field;
  double *point = self->points + row * self->prior.dimension;
  char *values = (char *)self->state + part->offset;
  bool is_feasible = false;
  for (int rejected = 0; !is_feasible; rejected++) {
    if (rejected == MOST_REJECTED)
      return FAIL(
          err, STATUS_FAILED,
          "none of %d draws was within the bounds and feasible for %s; put the prior where it is",
          MOST_REJECTED, self->setup->system->table.name);
    if (!draws_propose(scored, key_for(self, KEY_DRAWS), draws_stage(scored)->tried + self->tried++,
                       point))
      continue;
    prior_decode(&self->prior, point, values);
    if (!simulator_feasible(self->setup->system, self->state, &is_feasible, err))
      return false;
  }
  memcpy((char *)self->rows + row * part->bytes, values, part->bytes);
  return true;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  static const int64_t no_steps = 0;
  posterior *self = state;
  size_t rows = rows_to_ask(self), d = self->prior.dimension;
  self->points = reallocate(self->points, rows * (d + 1), sizeof(double));
  self->scores = self->points + rows * d;
  self->rows = reallocate(self->rows, rows, self->prior.field->bytes);
  self->tried = 0;
  for (size_t row = 0; row < rows; row++)
    if (!draw_row(self, row, err))
      return false;
  self->trial = (trial){.rule = {.key = key_for(self, KEY_SCORES),
                                 .scores = 1,
                                 .first_row = (int64_t)self->sampler.draws.count},
                        .rows = rows,
                        .columns = 1,
                        .start = self->setup->start,
                        .row_values = self->rows,
                        .lengths = &no_steps,
                        .sums = self->scores,
                        .sums_stride = rows,
                        .row_noun = "sample",
                        .column_noun = "score"};
  *round = (trial_round){&self->trial, 1};
  return true;
}

/* The negative log likelihood. An unknown deviation is integrated out under the prior 1 /
 * deviation. */
static double loss_of(const posterior *self, double score) {
  double loss = -simulator_sign(self->setup->system) * score,
         half = (double)self->residual_count / 2;
  int sign;
  if (self->noise > 0)
    loss =
        loss / (2 * self->noise * self->noise) + half * log(2 * M_PI * self->noise * self->noise);
  else if (self->noise == 0 && isfinite(loss))
    loss = half * log(M_PI * loss) + M_LN2 - lgamma_r(half, &sign);
  return loss == -INFINITY ? NAN : loss;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  posterior *self = state;
  sampler *course = &self->sampler;
  size_t rows = self->trial.rows;
  const field *part = self->prior.field;
  double *losses = allocate(rows, sizeof *losses), least = INFINITY;
  self->drew |= self->trial.drew;
  self->residual_count = (int64_t)self->setup->residual_count;
  result->best = NAN;
  for (size_t row = 0; row < rows; row++) {
    losses[row] = loss_of(self, self->scores[row]);
    result->non_finite += isnan(losses[row]) != 0;
    result->best = losses[row] < least ? self->scores[row] : result->best;
    least = fmin(least, losses[row]);
    double height =
        prior_log_density(&self->prior, self->points + row * self->prior.dimension) - losses[row];
    if (height > self->height) {
      self->height = height;
      self->answer_score = self->scores[row];
      memcpy((char *)self->answer + part->offset, (char *)self->rows + row * part->bytes,
             part->bytes);
    }
  }
  double components = (double)draws_stage(&course->draws)->count;
  sampler_take(course, self->points, losses, rows, self->tried);
  free(losses);
  result->generation = true;
  result->exact = !self->drew;
  result->score = self->answer_score;
  const double row[] = {course->tempering.reached, course->weighing.effective, components,
                        (double)rows};
  memcpy(result->columns, row, sizeof row);
}

static const void *answer(void *state) {
  return ((posterior *)state)->answer;
}

static stop_reason finished(void *state) {
  int64_t ending = ((posterior *)state)->sampler.ending;
  return !ending ? STOP_NONE : ending == SAMPLER_CONVERGED ? STOP_CONVERGED : STOP_UNRELIABLE;
}

static void scoring(void *state, answer_scoring *result) {
  const posterior *self = state;
  result->known = result->recorded = !self->drew;
  result->mean = self->answer_score;
}

static posterior_summary summarise(void *state) {
  posterior *self = state;
  sample_table all = make_samples(self);
  posterior_summary found = samples_summarise(&all, self->intervals);
  samples_destroy(&all);
  return found;
}

static char *refusal(void *state) {
  int64_t ending = ((posterior *)state)->sampler.ending;
  if (ending == SAMPLER_CONVERGED)
    return NULL;
  return text_copy(ending ? "the sampler gave up before the samples could be used"
                          : "the budget ran out before the samples could be used; raise the "
                            "limit in [stop], and run the same command again");
}

static void doubts(void *state, char **text) {
  const posterior *self = state;
  const sampler *course = &self->sampler;
  double reached = course->tempering.reached;
  doubts_of_weights(&course->weighing, sampler_wanted_effective(course), text);
  if (self->drew)
    text_append(
        text, "the loss draws random numbers, so this is the posterior of the mean of exp(-loss); "
              "that is right only if each is an unbiased estimate of the likelihood\n");
  if (reached < 1 || course->weighing.effective < EFFECTIVE_TO_JUDGE)
    return;
  doubts_of_data(&course->weighing, &self->prior, text);
  if (self->residual_count && self->noise != 0)
    doubts_of_noise(self->answer_score, (double)self->residual_count, self->prior.dimension,
                    isnan(self->noise) ? M_SQRT1_2 : self->noise, text);
}

static void advise(void *state, int working, char **text) {
  const posterior *self = state;
  text_append(
      text,
      "A nearly Gaussian posterior takes about %.0f evaluations, and others several times that.\n",
      (double)sampler_wanted(&self->sampler) + 1.2 * sampler_wanted_effective(&self->sampler));
  if (self->setup->system->has_residuals && isnan(self->noise))
    text_append(text, "The likelihood is exp(-sum of squares). If the residuals are in units of "
                      "their errors, set posterior.noise = 1.\n");
}

const algorithm posterior_algorithm = {.table = "posterior",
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
