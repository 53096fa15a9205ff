#include "dsml/offspring.h"

#include "model/lineage.h"

#include <stdlib.h>

/* Future j runs to time floor(tau / j), for each j that ends after mu. */
size_t offspring_futures(const dsml_settings *settings, timescales times) {
  if (settings->selection == SELECT_FIXED)
    return (size_t)settings->fixed_futures;
  return larger((size_t)(times.tau / (times.mu + 1)), 1);
}

/* As in a trial: 0 is one after each step. */
static int64_t scores_per_future(const dsml_settings *settings, timescales times) {
  return settings->selection == SELECT_FIXED ? settings->fixed_samples : times.tau == times.mu;
}

double offspring_bytes(const dsml_settings *settings, timescales times, size_t mutants) {
  return 8.0 * (double)(mutants + 1) * (double)(offspring_futures(settings, times) + 2);
}

future_plan offspring_future(const dsml_settings *settings, timescales times, size_t future) {
  int64_t length = settings->selection == SELECT_FIXED
                       ? settings->fixed_length
                       : times.tau / (int64_t)(future + 1) - times.mu;
  int64_t scores = scores_per_future(settings, times);
  return (future_plan){length, scores ? scores : length};
}

int64_t offspring_cost(const dsml_settings *settings, timescales times, size_t mutants) {
  int64_t each = times.mu;
  for (size_t j = 0, count = offspring_futures(settings, times); j < count; j++) {
    future_plan future = offspring_future(settings, times, j);
    each += future.steps + future.scores;
  }
  return each * (int64_t)mutants;
}

void offspring_create(offspring *self, const dsml_settings *settings, size_t mutants) {
  *self = (offspring){.settings = settings,
                      .mutants = mutants,
                      .means = allocate(mutants, sizeof(double)),
                      .even_sums = allocate(mutants, sizeof(double))};
}

void offspring_destroy(offspring *self) {
  free(self->lengths);
  free(self->sums);
  free(self->means);
  free(self->even_sums);
}

static void plan_futures(offspring *self, timescales times) {
  const dsml_settings *settings = self->settings;
  self->futures = offspring_futures(settings, times);
  if (self->futures > self->capacity) {
    self->capacity = self->futures;
    self->lengths = reallocate(self->lengths, self->capacity, sizeof *self->lengths);
    self->sums = reallocate(self->sums, self->capacity * self->mutants, sizeof(double));
  }
  int64_t samples = 0;
  for (size_t j = 0; j < self->futures; j++) {
    future_plan future = offspring_future(settings, times, j);
    self->lengths[j] = future.steps;
    samples += future.scores;
  }
  self->samples = (double)samples;
  self->planned = times;
}

void offspring_ask(offspring *self, timescales times, uint64_t key, trial *work) {
  const dsml_settings *settings = self->settings;
  if (times.mu != self->planned.mu || times.tau != self->planned.tau)
    plan_futures(self, times);
  *work = (trial){.rule = {.key = key,
                           .lead_steps = times.mu,
                           .scores = scores_per_future(settings, times),
                           .shared_noise = settings->shared_futures,
                           .row_field = ROW_NO_VALUES},
                  .rows = self->mutants,
                  .columns = self->futures,
                  .lengths = self->lengths,
                  .sums = self->sums,
                  .sums_stride = self->mutants,
                  .row_noun = "mutant",
                  .column_noun = "future"};
}

void offspring_pace(const offspring *self, timescales times, bool remakes_winner, void *parent) {
  const dsml_settings *settings = self->settings;
  const algorithm_setup *run = settings->run;
  if (!settings->system->lineage.has_progress)
    return;
  double cost =
      (double)(offspring_cost(settings, times, self->mutants) + remakes_winner * times.mu);
  for (size_t j = 0; j < offspring_futures(settings, times); j++)
    cost += (run->score_cost - 1) * (double)offspring_future(settings, times, j).scores *
            (double)self->mutants;
  double generations = fmax(ceil((run->budget - run->spent) / fmax(cost, 1)), 1);
  lineage_pace(settings->system, parent, generations * (double)times.mu, run->budget);
}

/* Each mutant's samples pooled, in a fixed order. */
DSML_SIMD static void pool(offspring *self) {
  const size_t rows = self->mutants;
  const double *restrict sums = self->sums, samples = self->samples;
  double *restrict means = self->means, *restrict even = self->even_sums;
  if (self->futures == 1) {
    for (size_t i = 0; i < rows; i++)
      means[i] = sums[i] / samples;
    return;
  }
  for (size_t i = 0; i < rows; i++) {
    means[i] = sums[i];
    even[i] = sums[rows + i];
  }
  for (size_t j = 2; j < self->futures; j++) {
    double *half = j % 2 ? even : means;
    for (size_t i = 0; i < rows; i++)
      half[i] += sums[j * rows + i];
  }
  for (size_t i = 0; i < rows; i++)
    means[i] = (means[i] + even[i]) / samples;
}

/* Each mutant's total score is split in two: a part from some futures, and the rest. These are
 * their sums of squares about the mean over the finite mutants, and the sum of their products. */
typedef struct {
  double part, rest, both;
} split_products;

static split_products split(const offspring *self, const double *part, size_t finite_mutant) {
  double count = 0, part_sum = 0, rest_sum = 0;
  split_products sums = {0};
  for (size_t i = 0; i < self->mutants; i++) {
    if (!isfinite(self->means[i]))
      continue;
    double own = part[i] - part[finite_mutant];
    double rest = (self->means[i] - self->means[finite_mutant]) * self->samples - own;
    count++;
    part_sum += own;
    rest_sum += rest;
    sums.part += own * own;
    sums.rest += rest * rest;
    sums.both += own * rest;
  }
  return (split_products){sums.part - part_sum * part_sum / count,
                          sums.rest - rest_sum * rest_sum / count,
                          sums.both - part_sum * rest_sum / count};
}

/* Luck in one future is unrelated to the others, so its covariance with them is the part of its
 * spread that is real. Futures 1, 2, 4 and so on are examined. */
static void compare_futures(const offspring *self, size_t winner, generation_scores *scores) {
  split_products halves = split(self, self->even_sums, winner);
  double scale = sqrt(halves.part) * sqrt(halves.rest), most = -INFINITY;
  scores->agreement = scale > 0 ? fmax(-1, fmin(halves.both / scale, 1)) : NAN;
  if (self->settings->selection == SELECT_FIXED || self->futures == 2)
    return;
  for (size_t j = 0; j < self->futures; j = 2 * j + 1) {
    double length = (double)self->lengths[j];
    double real = split(self, self->sums + j * self->mutants, winner).both /
                  (length * (self->samples - length));
    if (real > most) {
      most = real;
      scores->horizon = (double)self->planned.mu + length;
    }
  }
}

int64_t offspring_judge(offspring *self, generation_scores *scores) {
  pool(self);
  const size_t rows = self->mutants;
  const double *means = self->means, sign = simulator_sign(self->settings->system);
  double best = -INFINITY, sum = 0, squares = 0;
  int64_t winner = -1, finite = 0;
  for (size_t i = 0; i < rows; i++) {
    if (!isfinite(means[i]))
      continue;
    finite++;
    sum += means[i];
    winner = sign * means[i] > best ? (int64_t)i : winner;
    best = sign * means[i] > best ? sign * means[i] : best;
  }
  *scores = (generation_scores){finite ? sum / (double)finite : NAN,
                                finite ? sign * best : NAN,
                                NAN,
                                NAN,
                                NAN,
                                (int64_t)rows - finite};
  if (finite < 2)
    return winner;
  /* From the best, not the mean, so that equal scores have a spread of exactly 0. */
  sum = 0;
  for (size_t i = 0; i < rows; i++) {
    double gap = isfinite(means[i]) ? means[i] - sign * best : 0;
    sum += gap;
    squares += gap * gap;
  }
  scores->spread = sqrt((squares - sum * sum / (double)finite) / (double)(finite - 1));
  scores->horizon = (double)(self->planned.mu + self->lengths[0]);
  if (self->futures > 1)
    compare_futures(self, (size_t)winner, scores);
  return winner;
}

trial trial_of_state(const void *state, const char *noun, trial_rule rule, size_t samples,
                     double *sums) {
  static const int64_t no_steps[MOST_STATE_SAMPLES];
  rule.row_field = ROW_NO_VALUES;
  return (trial){rule,
                 1,
                 samples,
                 state,
                 .lengths = no_steps,
                 .sums = sums,
                 .sums_stride = 1,
                 .row_noun = noun,
                 .column_noun = "sample"};
}

double trial_mark(const trial *scored, const simulator *system) {
  double sum = 0, count = (double)scored->columns * (double)scored->rule.scores;
  for (size_t i = 0; i < scored->columns; i++)
    sum += scored->sums[i];
  return isfinite(sum) ? simulator_sign(system) * sum / count : -INFINITY;
}
