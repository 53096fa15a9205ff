/* Selection that is not greedy. Each member of a population is advanced and scored like a mutant.
 * The replicator equation, dw/dt = w (score - mean score), then turns equal weights into
 * exp(pressure * score), with the pressure that leaves the effective size that the job asks for,
 * and the next population is drawn from those weights. */
#include "base/pcg.h"
#include "dsml/tuner.h"
#include "numerics/resampling.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_OFFSPRING, KEY_RESAMPLING, KEY_MUTATION };

typedef struct {
  const dsml_settings *settings;
  offspring offspring;
  mutation mutation;
  trial trial;
  char *members, *mutants;
  void *best;
  double *gaps, *weights; /* a gap is a member's score below the best, in spreads */
  size_t *chosen;
  int32_t *lineage; /* a ring of rows: the mutant that each member is a copy of */
  int64_t generations;
} population;

static double bytes(const dsml_settings *settings) {
  double count = (double)settings->mutants;
  return offspring_bytes(settings, settings->start, settings->mutants) +
         (3 * count + 1) * (double)settings->system->state_bytes +
         count * (24 + 8 * (double)settings->lineage_rows);
}

static void pace(population *self) {
  const dsml_settings *settings = self->settings;
  for (size_t i = 0; i < settings->mutants; i++)
    offspring_pace(&self->offspring, settings->start, false,
                   self->members + i * settings->system->state_bytes);
}

static void *create(const dsml_settings *settings, const void *start) {
  size_t count = settings->mutants, each = settings->system->state_bytes;
  population *self = allocate(1, sizeof *self);
  *self = (population){.settings = settings,
                       .members = allocate_aligned(count, each),
                       .mutants = allocate_aligned(count, each),
                       .best = memcpy(state_create(settings->system), start, each),
                       .gaps = allocate(count, sizeof(double)),
                       .weights = allocate(count, sizeof(double)),
                       .chosen = allocate(count, sizeof(size_t)),
                       .lineage = allocate(count * settings->lineage_rows, sizeof(int32_t))};
  offspring_create(&self->offspring, settings, settings->mutants);
  for (size_t i = 0; i < count; i++)
    memcpy(self->members + i * each, start, each);
  mutation_create(&self->mutation, settings->system, start);
  if (self->mutation.count)
    mutation_spread(&self->mutation, settings->run->seed, state_parameters(settings->system, start),
                    1, count, state_parameters(settings->system, self->members), each);
  pace(self);
  return self;
}

static void destroy(void *state) {
  population *self = state;
  offspring_destroy(&self->offspring);
  mutation_destroy(&self->mutation);
  free(self->members);
  free(self->mutants);
  free(self->best);
  free(self->gaps);
  free(self->weights);
  free(self->chosen);
  free(self->lineage);
  free(self);
}

/* Stored oldest first. */
static void bind_lineage(population *self, archive *store) {
  size_t limit = self->settings->lineage_rows, count = self->settings->mutants;
  size_t rows = smaller((size_t)self->generations, limit), shape[] = {rows, count};
  size_t oldest = (size_t)self->generations - rows, row_bytes = count * sizeof(int32_t);
  int32_t *ordered = store->loading ? allocate(rows, row_bytes)
                                    : archive_add(store, "replicator/lineage", DSML_I32, 2, shape);
  if (store->loading)
    archive_bind(store, "replicator/lineage", DSML_I32, 2, shape, ordered);
  for (size_t row = 0; row < rows; row++) {
    int32_t *live = self->lineage + (oldest + row) % limit * count, *kept = ordered + row * count;
    memcpy(store->loading ? live : kept, store->loading ? kept : live, row_bytes);
  }
  if (store->loading)
    free(ordered);
}

static void bind(void *state, archive *store, const void *answer) {
  population *self = state;
  if (!bind_within(store, "replicator/generations", &self->generations, 0, INT64_MAX))
    return;
  states_bind(self->settings->system, store, "replicator/population", self->members,
              self->settings->mutants);
  mutation_bind(&self->mutation, store, "replicator");
  bind_lineage(self, store);
  if (answer)
    memcpy(self->best, answer, self->settings->system->state_bytes);
}

static void ask(void *state, uint64_t key, trial_round *round) {
  population *self = state;
  offspring_ask(&self->offspring, self->settings->start, key_child(key, KEY_OFFSPRING),
                &self->trial);
  self->trial.rule.row_field = ROW_WHOLE_STATE;
  self->trial.row_values = self->members;
  self->trial.candidates = self->mutants;
  *round = (trial_round){&self->trial, 1};
}

/* Fills the weights, and returns their effective size: (sum w)^2 / sum w^2. */
static double weigh(population *self, double pressure) {
  double sum = 0, squares = 0;
  for (size_t i = 0; i < self->settings->mutants; i++) {
    double weight = isfinite(self->gaps[i]) ? exp(-pressure * self->gaps[i]) : 0;
    self->weights[i] = weight;
    sum += weight;
    squares += weight * weight;
  }
  return sum * sum / squares;
}

/* The pressure is in units of 1 / spread. Normal scores keep exp(-pressure^2) of the population,
 * which gives the first guess and, by the same law, each correction; bisection takes over where
 * that leaves the bracket. */
static double find_pressure(population *self, const generation_scores *scores) {
  const double strongest = 1e6, tolerance = 1e-3;
  const int most_guesses = 8, most_tries = 40;
  const dsml_settings *settings = self->settings;
  double finite = (double)((int64_t)settings->mutants - scores->non_finite);
  double wanted = log((double)settings->mutants / settings->effective_size);
  bool varied = scores->spread > 0 && isfinite(scores->spread);
  for (size_t i = 0; i < settings->mutants; i++)
    self->gaps[i] = fabs(self->offspring.means[i] - scores->best) / (varied ? scores->spread : 1);
  double low = 0, high = strongest, pressure = varied ? sqrt(wanted) : 0;
  for (int tries = 1;; tries++) {
    double lost = log(finite / weigh(self, pressure));
    if (pressure == 0 || fabs(lost - wanted) <= tolerance * wanted || tries == most_tries)
      return pressure;
    *(lost < wanted ? &low : &high) = pressure;
    double guess = pressure * sqrt(wanted / lost);
    bool trusted = tries < most_guesses && guess > low && guess < high;
    pressure = trusted ? guess : low > 0 ? sqrt(low * high) : high / 2;
  }
}

/* Draws the next population. Returns how many mutants left a copy. */
static size_t breed(population *self, uint64_t key, int32_t *parents) {
  size_t count = self->settings->mutants, each = self->settings->system->state_bytes, distinct = 0;
  pcg32 stream = pcg_from_key(key_child(key, KEY_RESAMPLING));
  resample(self->weights, count, pcg_uniform(&stream), self->chosen, count);
  for (size_t i = 0; i < count; i++) {
    parents[i] = (int32_t)self->chosen[i];
    distinct += i == 0 || parents[i] != parents[i - 1];
    memcpy(self->members + i * each, self->mutants + self->chosen[i] * each, each);
  }
  return distinct;
}

static void mutate_members(population *self, uint64_t key) {
  const simulator *system = self->settings->system;
  size_t count = self->settings->mutants;
  for (size_t i = 0; self->mutation.count && i < count; i++)
    mutation_move(&self->mutation, key_child(key, KEY_MUTATION), i, count,
                  state_parameters(system, self->members + i * system->state_bytes));
  pace(self);
}

static void tell(void *state, uint64_t key, outcome *result) {
  population *self = state;
  const dsml_settings *settings = self->settings;
  size_t count = settings->mutants, each = settings->system->state_bytes;
  int32_t *parents = self->lineage + (size_t)self->generations++ % settings->lineage_rows * count;
  generation_scores scores;
  int64_t winner = offspring_judge(&self->offspring, &scores);
  report_generation(&scores, (double)settings->start.mu, (double)settings->start.tau, result);
  if (winner < 0) {
    for (size_t i = 0; i < count; i++)
      parents[i] = (int32_t)i;
    result->columns[COLUMN_PRESSURE] = result->columns[COLUMN_PARENTS] = NAN;
    return;
  }
  const char *best = self->mutants + (size_t)winner * each;
  if (self->mutation.count)
    mutation_adapt(&self->mutation, state_parameters(settings->system, self->best),
                   state_parameters(settings->system, best));
  memcpy(self->best, best, each);
  result->columns[COLUMN_PRESSURE] = find_pressure(self, &scores);
  result->columns[COLUMN_PARENTS] = (double)breed(self, key, parents);
  mutate_members(self, key);
}

static const void *answer(void *state) {
  return ((population *)state)->best;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  population *self = state;
  size_t each = self->settings->system->state_bytes;
  memcpy(self->best, ancestor, each);
  for (size_t i = 0; i < self->settings->mutants; i++)
    memcpy(self->members + i * each, ancestor, each);
  mutate_members(self, key);
}

const tuner replicator = {bytes, create, destroy, bind, ask, tell, answer, go_back};
