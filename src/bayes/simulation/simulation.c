/* The posterior of a simulator that has no likelihood, by sequential neural posterior estimation:
 *
 *   focus = the prior
 *   repeat: draw a round of points from the focus, and simulate at each
 *           learn the density of a point given its outputs, keeping a tenth of them aside
 *           posterior = that density at the observed data * prior / focus
 *           check it on those kept aside, and against each half of the rest
 *            focus = the posterior, made wider
 *
 * A simulation's numbers come as a fit's residuals do. A generation is a round, or as much of one
 * as the budget allows. */
#include "bayes/simulation/simulation.h"

#include "base/pcg.h"
#include "base/text.h"
#include "bayes/posterior/doubts.h"
#include "bayes/posterior/joint.h"
#include "bayes/posterior/samples.h"
#include "bayes/simulation/estimate.h"
#include "bayes/simulation/focus.h"
#include "space/observed.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_POINTS, KEY_SIMULATIONS, KEY_ESTIMATES };
/* Without stop.cost, it ends at the first round from USUAL on that passes its checks. */
enum {
  USUAL_SIMULATIONS = 10000,
  MOST_SIMULATIONS = 40000,
  MOST_OBSERVED = 2000,
  MOST_REJECTED = 1000000
};

typedef struct {
  const algorithm_setup *setup;
  prior prior;
  double *observed, precision;
  simulations all;
  simulated_posterior found;
  void *answer;
  credible_interval *intervals;
  error failure;

  /* The round that was asked for. */
  trial trial;
  int64_t tried;
  double *points, *scores;
  void *rows;
} simulation;

static const char *const columns[] = {"effective_samples", "components", "samples"};

static void destroy(void *state) {
  simulation *self = state;
  estimate_destroy(&self->found);
  simulations_destroy(&self->all);
  prior_destroy(&self->prior);
  free(self->observed);
  free(self->answer);
  free(self->intervals);
  free(self->points);
  free(self->rows);
  free(self);
}

static bool admits(options *job, double dimension, memory_budget memory, error *err) {
  if (dimension > MOST_SIMULATED_UNKNOWNS)
    options_reject(job, OBSERVED_KEY, "serves at most %d parameters", MOST_SIMULATED_UNKNOWNS);
  return options_check(job, err);
}

static void check_job(const simulation *self, options *job) {
  const simulator *system = self->setup->system;
  if (!system->has_residuals)
    options_reject(job, OBSERVED_KEY,
                   "is for a model that gives numbers like the data, and %s gives a %s; a plug-in "
                   "hands them over as residuals",
                   system->table.name, simulator_score_name(system));
  if (self->all.width > MOST_OBSERVED)
    options_reject(job, OBSERVED_KEY,
                   "has %zu numbers, and may have %d; summarise the data and the simulations alike",
                   self->all.width, MOST_OBSERVED);
  if (options_has(job, "stop.target"))
    options_reject(job, "stop.target", "has no meaning beside " OBSERVED_KEY);
  if (system->field_count == 1)
    options_warn_unused(job, "start.from",
                        "on a simulator's posterior, which begins from its prior");
}

static void *create(algorithm_setup *setup, error *err) {
  simulation *self = allocate(1, sizeof *self);
  options *job = setup->job;
  self->setup = setup;
  prior_read(&self->prior, setup);
  size_t d = self->all.dimension = self->prior.dimension, width = self->prior.field->count;
  self->observed = observed_read(job, &self->all.width);
  size_t samples = (size_t)options_integer(job, "posterior.samples", 4000, 1000, 10000000,
                                           "samples of equal weight to write");
  self->precision = options_real(job, "posterior.precision", 0.1, 0.02, 0.33,
                                 "the standard error of means and deviations, in deviations");
  check_job(self, job);
  double rows = setup->budget ? fmin(setup->budget, 10 * MOST_SIMULATIONS) : MOST_SIMULATIONS;
  double bytes = sizeof(double) * (4 * rows * (double)(self->all.width + d) +
                                   10.0 * (double)(samples * (width + 3)));
  if (!options_finish(job, "posterior", err) || !admits(job, (double)d, *setup->memory, err) ||
      !memory_claim(setup->memory, bytes,
                    "lower stop.cost or posterior.samples, or summarise the data", err)) {
    destroy(self);
    return NULL;
  }
  self->found = estimate_create(d, samples);
  self->answer = memcpy(state_create(setup->system), self->prior.state, setup->system->state_bytes);
  self->intervals = allocate(width + 1, sizeof *self->intervals);
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    setup->columns[setup->column_count++] = columns[i];
  setup->ends_by_itself = true;
  return self;
}

static uint64_t key_for(const simulation *self, uint64_t purpose) {
  return key_child(key_child(self->setup->seed, 0), purpose);
}

static sample_table make_samples(const simulation *self) {
  const simulated_posterior *found = &self->found;
  sample_table all = samples_create(found->sample_count, self->prior.field->count, false);
  double point[MOST_SIMULATED_UNKNOWNS];
  all.effective = found->effective;
  all.precision = found->precision;
  for (size_t i = 0; all.effective > 0 && i < all.count; i++) {
    focus_to_prior(&self->prior, found->samples + i * found->dimension, point);
    samples_put(&all, i, &self->prior, point, NAN);
  }
  return all;
}

static void bind_observed(const simulation *self, archive *store) {
  const char *name = "posterior/observed";
  size_t width = self->all.width;
  const array *stored = store->loading ? archive_find(store, name) : NULL;
  if (!store->loading)
    archive_reals(store, name, self->observed, width);
  else if (!stored || stored->type != DSML_F64 ||
           shape_count(stored->rank, stored->shape) != width ||
           memcmp(stored->data, (const void *)self->observed, width * sizeof(double)) != 0)
    archive_refuse(store, OBSERVED_KEY " has changed since the run began; change it back to "
                                       "resume, or start anew with --fresh or another --output");
}

static void bind(void *state, archive *store, const void *answer) {
  simulation *self = state;
  bind_observed(self, store);
  prior_bind(&self->prior, store);
  simulations_bind(&self->all, store);
  estimate_bind(&self->found, store, self->all.count);
  if (store->loading) {
    memcpy(self->answer, answer, self->setup->system->state_bytes);
    return;
  }
  sample_table all = make_samples(self);
  samples_save(&all, store);
  samples_destroy(&all);
  size_t width = self->all.width, shown = self->found.effective > 0 ? SHOWN_SIMULATIONS : 0;
  double *rows = archive_add(store, "posterior/simulated", DSML_F64, 2, (size_t[]){shown, width});
  for (size_t i = 0; i < shown; i++)
    memcpy(rows + i * width, self->all.outputs + (size_t)self->found.shown[i] * width,
           width * sizeof *rows);
}

static size_t width_of(const simulation *self) {
  return larger(self->setup->parallel, 1);
}

/* The first few go alone, to show at once whether they are like the data in length. */
static size_t rows_to_ask(const simulation *self) {
  const algorithm_setup *setup = self->setup;
  double wanted = (double)(self->all.count ? simulations_wanted(&self->all) : width_of(self));
  double left = setup->budget ? ceil((setup->budget - setup->spent) / setup->score_cost) : wanted;
  return (size_t)fmax(fmin(wanted, left), 1);
}

/* A point that the prior rules out costs no simulation. */
static bool draw_rows(simulation *self, const proposal *focus, size_t rows, error *err) {
  enum { BATCH = 256 };
  const simulations *all = &self->all;
  size_t d = all->dimension, round = all->round_count - (all->round_count > 0), filled = 0;
  uint64_t key = key_child(key_for(self, KEY_POINTS), round),
           number = all->round_count ? (uint64_t)all->rounds[round].tried : 0;
  double *z = allocate(2 * d * BATCH, sizeof *z), *points = z + BATCH * d, factors[BATCH];
  bool ok = true;
  self->tried = 0;
  for (int64_t rejected = 0; ok && filled < rows;) {
    for (size_t i = 0; i < BATCH; i++) {
      gaussians_draw(focus, key_child(key, number++), z + i * d);
      focus_to_prior(&self->prior, z + i * d, points + i * d);
    }
    ok = prior_log_factors(&self->prior, points, BATCH, factors, err);
    for (size_t i = 0; ok && i < BATCH && filled < rows; i++, self->tried++) {
      rejected = isfinite(factors[i]) ? 0 : rejected + 1;
      if (rejected)
        continue;
      memcpy(self->points + filled * d, z + i * d, d * sizeof *z);
      prior_decode(&self->prior, points + i * d,
                   (char *)self->rows + filled++ * self->prior.field->bytes);
    }
    if (ok && rejected >= MOST_REJECTED)
      ok = FAIL(err, STATUS_FAILED,
                "none of %d draws was possible for %s; choose parameters that leave more of their "
                "ranges possible",
                MOST_REJECTED, self->setup->system->table.name);
  }
  free(z);
  return ok;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  static const int64_t no_steps = 0;
  simulation *self = state;
  if (!prior_prepare(&self->prior, err))
    return false;
  if (self->prior.is_joint && !self->prior.are_draws)
    return FAIL(err, STATUS_USAGE,
                "the log_prior of %s could not be drawn from, and may be improper; give each "
                "parameter bounds or a prior of its own",
                self->setup->system->table.name);
  size_t rows = rows_to_ask(self), d = self->all.dimension, rounds = self->all.round_count;
  self->points = reallocate(self->points, rows * (d + 1), sizeof(double));
  self->scores = self->points + rows * d;
  self->rows = reallocate(self->rows, rows, self->prior.field->bytes);
  proposal focus = rounds ? simulations_focus(&self->all, rounds - 1) : focus_first(&self->prior);
  bool ok = draw_rows(self, &focus, rows, err);
  free(rounds ? NULL : focus.values);
  self->trial = (trial){.rule = {.key = key_for(self, KEY_SIMULATIONS),
                                 .scores = 1,
                                 .first_row = (int64_t)self->all.count},
                        .rows = rows,
                        .columns = 1,
                        .start = self->setup->start,
                        .row_values = self->rows,
                        .lengths = &no_steps,
                        .sums = self->scores,
                        .sums_stride = rows,
                        .wants_residuals = true,
                        .row_noun = "simulation",
                        .column_noun = "run"};
  *round = (trial_round){&self->trial, 1};
  return ok;
}

static void begin_round(simulation *self, const proposal *focus) {
  proposal own = focus ? *focus : focus_first(&self->prior);
  simulations_begin_round(&self->all, &own, width_of(self));
  free(own.values);
}

static bool learn(simulation *self, bool is_spent) {
  simulations *all = &self->all;
  estimate_request request = {
      &self->prior, all, self->observed, key_child(key_for(self, KEY_ESTIMATES), all->count),
      is_spent || (!self->setup->budget && all->count >= USUAL_SIMULATIONS)};
  proposal next;
  bool ok = estimate_renew(&self->found, &request, &next, &self->failure);
  if (!next.count) {
    proposal last = simulations_focus(all, all->round_count - 1);
    free(next.values);
    next = gaussians_copy(&last);
  }
  if (simulations_wanted(all))
    free(next.values);
  else
    begin_round(self, &next);
  double point[MOST_SIMULATED_UNKNOWNS];
  focus_to_prior(&self->prior, self->found.samples, point);
  prior_decode(&self->prior, point, (char *)self->answer + self->prior.field->offset);
  return ok;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  simulation *self = state;
  simulations *all = &self->all;
  const trial *done = &self->trial;
  if (done->residuals && done->residual_count != all->width) {
    error_set(&self->failure, STATUS_USAGE,
              "%s simulates %zu numbers, and " OBSERVED_KEY " has %zu",
              self->setup->system->table.name, done->residual_count, all->width);
    result->failure = &self->failure;
    return;
  }
  if (!all->round_count)
    begin_round(self, NULL);
  simulations_add(all, self->points, done->residuals, done->rows, self->tried);
  for (size_t row = 0; row < done->rows; row++)
    result->non_finite += !isfinite(self->scores[row]);
  bool is_spent = self->setup->budget && self->setup->spent >= self->setup->budget;
  result->generation = is_spent || !simulations_wanted(all);
  if (!result->generation)
    return;
  size_t last = all->round_count - 1;
  result->failure = learn(self, is_spent) ? NULL : &self->failure;
  result->score = self->found.loss;
  result->best = done->residuals ? fmax(fmin(self->found.loss, 1e300), -1e300) : NAN;
  const double row[] = {self->found.effective, all->rounds[last].clusters,
                        (double)simulations_in(all, last)};
  memcpy(result->columns, row, sizeof row);
}

static const void *answer(void *state) {
  return ((simulation *)state)->answer;
}

static stop_reason finished(void *state) {
  const simulation *self = state;
  int64_t fault = self->found.verdict.fault;
  if (self->setup->budget || self->all.count < USUAL_SIMULATIONS)
    return STOP_NONE;
  return !fault && self->found.precision <= self->precision       ? STOP_CONVERGED
         : fault == UNLIKE || self->all.count >= MOST_SIMULATIONS ? STOP_UNRELIABLE
                                                                  : STOP_NONE;
}

static void scoring(void *state, answer_scoring *result) {
  result->known = true;
  result->mean = ((simulation *)state)->found.loss;
}

static posterior_summary summarise(void *state) {
  simulation *self = state;
  sample_table all = make_samples(self);
  posterior_summary found = samples_summarise(&all, &self->prior, self->intervals);
  samples_destroy(&all);
  return found;
}

static char *refusal(void *state) {
  const simulation *self = state;
  const verdict *said = &self->found.verdict;
  const char *name = (size_t)said->quantity < self->prior.dimension
                         ? self->prior.unknowns[said->quantity].name
                         : "the parameters together";
  char *text = NULL;
  if (said->fault == UNLIKE)
    return text_copy("the observed data are unlike every simulation, so no posterior can be learnt "
                     "for them; check their units and order, the priors, and that the simulator "
                     "has all the noise that the data have");
  if (said->fault == UNFINISHED)
    return text_copy("the run ended before its last round; raise the limit in [stop], or use "
                     "stop.cost, and run the same command again");
  if (said->fault == TOO_FEW)
    text =
        text_copy("too few simulations succeeded, or differed, to learn a posterior and check it");
  else if (said->fault == UNSETTLED)
    text = text_format("the posterior of %s was still changing in the last round", name);
  else if (said->fault == LEARNING)
    text = text_format("the posterior is still too wide: it gained %.2f nats from the last half of "
                       "the simulations",
                       said->size);
  else if (said->fault == BIASED)
    text = text_format(
        "on the simulations that were kept aside, the posterior of %s is off by %.2f deviations",
        name, said->size);
  else if (said->fault)
    text = text_format(
        "on the simulations that were kept aside, the posterior of %s is %.2f times too %s", name,
        said->size, said->fault == TOO_WIDE ? "wide" : "narrow");
  else if (self->found.precision > self->precision)
    text = text_format("the means and deviations are precise only to %.3g deviations, and "
                       "posterior.precision is %g",
                       self->found.precision, self->precision);
  if (text)
    text_append(&text,
                "; set stop.cost above %zu and run the same command again, or simulate fewer and "
                "more telling numbers",
                self->all.count);
  return text;
}

static void doubts(void *state, char **text) {
  const simulation *self = state;
  const simulated_posterior *found = &self->found;
  size_t d = found->dimension, count = found->sample_count;
  if (found->verdict.fault || self->prior.is_joint)
    return;
  double *points = allocate(count * (d + 1), sizeof *points), *weights = points + count * d;
  for (size_t i = 0; i < count; i++) {
    focus_to_prior(&self->prior, found->samples + i * d, points + i * d);
    weights[i] = 1 / (double)count;
  }
  doubts_of_data(&(weighing){.points = {d, count, points, weights}, .effective = found->effective},
                 &self->prior, text);
  free(points);
}

static void advise(void *state, int working, char **text) {
  text_append(text, "The first round only tries the simulator. The rest have 500 simulations and "
                    "more, for as many ranks.\n");
  if (!((simulation *)state)->setup->budget)
    text_append(
        text,
        "It takes %d simulations, and more if its checks fail; stop.cost sets another number.\n",
        USUAL_SIMULATIONS);
}

const algorithm simulation_algorithm = {.table = "posterior",
                                        .takes_any_parameter = true,
                                        .asks_for_points = true,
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
