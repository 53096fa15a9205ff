#include "check/check.h"

#include "base/clock.h"
#include "check/rollouts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A mutation may be rare, so clones get this long before they are said never to diverge. */
enum { MOST_STEPS_TO_DIVERGE = 1024 };

/* A FAULT makes a result wrong. A FLAW fails dsml check too, but only costs training its bits or
 * its time. */
typedef enum { PASSED, FAULT, FLAW, WARNING, SKIPPED, TIMED } verdict;

typedef struct {
  rollouts tests;
  rollouts_result first;
  simulator *system;
  uint64_t other_digest;
  bool repeats;   /* without that, no other comparison means anything */
  bool are_exact; /* whether no comparison so far has differed in a bit */
  int faults;
  error *refusal; /* in training, where the first fault goes; NULL in dsml check, which prints */
  int64_t most_steps; /* that clones get to diverge */
} checker;

PRINTF_LIKE(4)
static bool say(checker *self, verdict found, const char *subject, const char *format, ...) {
  static const char *const labels[] = {"ok", "FAULT", "FAULT", "warning", "skipped", "time"};
  error text;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&text, STATUS_OK, format, arguments);
  va_end(arguments);
  options *keys = &self->tests.job->options;
  if (!self->refusal) {
    printf("%-8s%s: %s\n", labels[found], subject, text.message);
    fflush(stdout);
    self->faults += found == FAULT || found == FLAW;
  } else if (found == FLAW || found == WARNING) {
    options_warn(keys, "%s: %s", subject, text.message);
  } else if (found == FAULT && !self->faults++) {
    error_set(self->refusal, STATUS_USAGE, "%s: %s cannot be trained: %s: %s", keys->source,
              self->system->table.name, subject, text.message);
  }
  return true;
}

static bool rerun(checker *self, rollouts_order order, difference *found, error *err) {
  rollouts_result again;
  bool ok = rollouts_run(&self->tests, order, &again, err);
  *found = rollouts_compare(&self->tests, &self->first, &again);
  self->are_exact &= !found->what;
  rollouts_result_destroy(&again);
  return ok;
}

static verdict gravity(difference found) {
  return found.is_rounding ? FLAW : FAULT;
}

/* The next values of the C library's generators after a fixed seed, unless something has drawn. */
static long library_draws(void) {
  long drawn = random() ^ lrand48();
  srandom(1); /* NOLINT(cert-msc32-c,cert-msc51-cpp) */
  srand48(1);
  return drawn;
}

static bool blame_hidden_state(checker *self, difference found) {
  return say(self, gravity(found), "hidden state",
             "the same rollout run twice differs in %s. Something outlasts a call: a global or "
             "static variable, the model, scratch memory, or a random generator of its own. "
             "Keep all that changes in %s",
             found.what,
             self->system->opaque ? "the state, or it does not survive a save" : "fields");
}

#define RANDOMNESS "own randomness"
#define OWN_RANDOMNESS_REMEDY                                                                      \
  "Draw from dsml's generator alone, or seed yours from it in every call"
#define PROCESSES_DIFFER                                                                           \
  "two processes gave different results from one seed. " OWN_RANDOMNESS_REMEDY

static bool check_repeats(checker *self, error *err) {
  difference found;
  library_draws();
  long undisturbed = library_draws();
  if (!rerun(self, BACKWARDS, &found, err))
    return false;
  self->repeats = !found.what;
  if (rollouts_digest(&self->tests, &self->first) != self->other_digest)
    say(self, FAULT, RANDOMNESS, PROCESSES_DIFFER);
  else if (found.what && library_draws() != undisturbed)
    say(self, FAULT, RANDOMNESS, "the model calls rand, random or drand48. " OWN_RANDOMNESS_REMEDY);
  else if (say(self, PASSED, RANDOMNESS, "two processes agree") && found.what)
    return blame_hidden_state(self, found);
  return found.what ? say(self, SKIPPED, "hidden state", "mend the randomness first")
                    : say(self, PASSED, "hidden state", "rollouts repeat in any order");
}

/* An objective whose scores vary is noisy, and the search measures that. But a state that has
 * taken steps is made again from its noise once it has won. */
static bool check_repeats_in_training(checker *self, error *err) {
  difference found;
  if (!rerun(self, BACKWARDS, &found, err))
    return false;
  self->repeats = !found.what || (found.is_rounding && self->tests.steps);
  return !found.what || !self->tests.steps || blame_hidden_state(self, found);
}

static bool check_lanes(checker *self, error *err) {
  const char *subject = "lanes";
  difference found;
  if (self->system->lanes < 2)
    return say(self, SKIPPED, subject, "the system takes one state at a time");
  if (!self->repeats)
    return say(self, SKIPPED, subject, "rollouts do not repeat");
  if (!rerun(self, TOGETHER, &found, err))
    return false;
  if (!found.what)
    return say(self, PASSED, subject, "a state gives the same bits alone and among others");
  return say(self, gravity(found), subject,
             "a state alone and among others differs in %s. Lanes must not mix, nor round "
             "differently: look at strides, sums over lanes, matrix products (in Python, try "
             "vectorized = 16) and -ffp-contract=off",
             found.what);
}

static bool check_advance(checker *self, error *err) {
  const char *subject = "advance";
  difference found;
  dsml_system *table = &self->system->table, whole = *table;
  if (!table->advance || !table->step || self->system->opaque)
    return true;
  if (!self->repeats)
    return say(self, SKIPPED, subject, "rollouts do not repeat");
  table->advance = NULL;
  bool ok = rerun(self, ONE_BY_ONE, &found, err);
  *table = whole;
  if (!ok || !found.what)
    return ok && say(self, PASSED, subject, "it gives the bits of step and score");
  return say(self, gravity(found), subject, "it differs from step and score in %s%s", found.what,
             self->system->bridge ? ", so the score changes the state, which it may only read"
                                  : "");
}

static bool check_score_only_reads(checker *self, error *err) {
  const char *subject = "score", *altered;
  if (self->system->opaque) /* whose every future begins from a copy */
    return true;
  if (!rollouts_scoring_alters(&self->tests, &altered, err))
    return false;
  return altered ? say(self, FAULT, subject, "it changes the field %s, and may only read", altered)
                 : say(self, PASSED, subject, "it leaves the fields alone");
}

static bool check_storing(checker *self, error *err) {
  const char *subject = "saving";
  bool alters;
  if (!self->system->opaque)
    return true;
  if (!self->repeats)
    return say(self, SKIPPED, subject, "rollouts do not repeat");
  if (!rollouts_storing_alters(&self->tests, &alters, err))
    return false;
  return alters ? say(self, FAULT, subject,
                      "the state does not survive a save: once loaded, it goes on to other scores. "
                      "Something is left out, such as an optimiser, a counter, a gradient, or that "
                      "two arrays share memory")
                : say(self, PASSED, subject, "a state that is saved and loaded goes on the same");
}

static bool check_parameters(checker *self, error *err) {
  const parameter_list *list = &self->system->parameters;
  for (size_t i = 0; self->system->lineage.has_parameters && self->repeats && i < list->count;
       i++) {
    bool matters;
    if (!rollouts_parameter_matters(&self->tests, i, &matters, err))
      return false;
    if (!matters)
      say(self, WARNING, list->views[i]->name,
          "other values give the same scores for %" PRId64 " steps, so unless it acts only later, "
          "its value means nothing; does the step use it?",
          2 * self->tests.steps);
  }
  return true;
}

static bool check_clones(checker *self, error *err) {
  const char *subject = "clones";
  int64_t steps = self->tests.steps;
  if (!steps)
    return true;
  bool diverge,
      needed = self->tests.job->algorithm->needs_steps && !self->system->lineage.has_parameters;
  for (;; steps *= 4) {
    if (!rollouts_clones_diverge(&self->tests, steps, &diverge, err))
      return false;
    if (diverge)
      return say(self, PASSED, subject, "they diverge within %" PRId64 " steps", steps);
    if (!needed)
      return say(self, PASSED, subject, "they stay alike, which this algorithm does not mind");
    if (steps >= self->most_steps)
      return steps < MOST_STEPS_TO_DIVERGE ||
             say(self, FLAW, subject,
                 "they never diverge in %" PRId64 " steps, so DSML has nothing to select among. "
                 "Let dsml's noise into the step",
                 steps);
  }
}

static bool check_finite(checker *self, error *err) {
  const char *subject = "non-finite scores", *name = simulator_score_noun(self->system);
  const double *sums = self->first.sums;
  size_t rows = self->tests.rows, bad = 0, alike = 0;
  size_t width = self->tests.job->constraints.output_count;
  for (size_t row = 0; row < rows; row++) {
    bad += !isfinite(sums[row]);
    alike +=
        sums[row] == sums[0] && !memcmp((const char *)(self->first.outputs + row * width),
                                        (const char *)self->first.outputs, width * sizeof(double));
  }
  /* Without may_fail, an exception is reported as what it is. */
  if (bad == rows && self->system->opaque) {
    difference unused;
    self->tests.may_fail = false;
    if (!rerun(self, ONE_BY_ONE, &unused, err))
      return false;
  }
  /* A range of learning rates is meant to reach too far. */
  if (bad)
    return say(self, self->system->lineage.has_parameters && bad < rows ? WARNING : FAULT, subject,
               "%zu of %zu candidates from the first round have a %s that is NaN or infinite, "
               "and would lose whatever else they did",
               bad, rows, name);
  say(self, PASSED, subject, "none among %zu candidates from the first round", rows);
  return alike < rows || say(self, WARNING, name, "all of them have the same, so none is favoured");
}

static bool check_outputs(checker *self, error *err) {
  const constraint_list *limits = &self->tests.job->constraints;
  for (size_t i = 0; i < limits->output_count; i++) {
    bool has_score = false, has_output = false;
    for (size_t row = 0; row < self->tests.rows; row++) {
      has_score |= isfinite(self->first.sums[row]);
      has_output |= !isnan(self->first.outputs[row * limits->output_count + i]);
    }
    if (has_score && !has_output)
      say(self, FAULT, limits->outputs[i],
          "the model gives no number for this output; check its name, to the case");
  }
  return true;
}

static const char *seconds_text(checker *self, double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  size_t unit = 0;
  for (; seconds < 1 && unit + 1 < COUNT_OF(units); unit++)
    seconds *= 1000;
  return options_key(&self->tests.job->options, "%.*f %s", seconds < 10, seconds, units[unit]);
}

static bool report_times(checker *self, error *err) {
  double step = 0, score;
  if ((self->tests.steps && !rollouts_time(&self->tests, true, &step, err)) ||
      !rollouts_time(&self->tests, false, &score, err))
    return false;
  const char *each = self->system->lanes > 1 ? " per lane" : "";
  if (self->tests.steps)
    say(self, TIMED, "step", "%s%s", seconds_text(self, step), each);
  say(self, TIMED, "score", "%s%s", seconds_text(self, score), each);
  return say(self, TIMED, "first round", "about %s on one rank",
             seconds_text(self, self->tests.round_steps * step + self->tests.round_scores * score));
}

static bool report_doubts(checker *self, error *err) {
  const char *doubts = self->tests.job->options.warnings;
  for (const char *line = doubts; line && *line; line += strcspn(line, "\n") + 1)
    say(self, WARNING, "job", "%.*s", (int)strcspn(line, "\n"), line);
  return true;
}

static bool begin(checker *self, job *source, const trial_round *round, size_t rows, int64_t steps,
                  error *err) {
  *self =
      (checker){.system = source->system, .are_exact = true, .most_steps = MOST_STEPS_TO_DIVERGE};
  return rollouts_create(&self->tests, source, round, rows, steps, err) &&
         rollouts_run(&self->tests, ONE_BY_ONE, &self->first, err);
}

static void end(checker *self) {
  rollouts_result_destroy(&self->first);
  rollouts_destroy(&self->tests);
}

bool check_digest(job *source, int64_t steps, uint64_t *digest, error *err) {
  checker self = {0};
  trial_round round;
  bool ok =
      job_first_round(source, &round, err) && begin(&self, source, &round, SIZE_MAX, steps, err);
  if (ok)
    *digest = rollouts_digest(&self.tests, &self.first);
  end(&self);
  return ok;
}

bool check_system(job *source, int64_t steps, uint64_t digest, error *err) {
  static bool (*const checks[])(checker *, error *) = {
      check_repeats, check_lanes,   check_advance, check_score_only_reads,
      check_storing, check_finite,  check_outputs, check_parameters,
      check_clones,  report_doubts, report_times};
  checker self = {0};
  trial_round round;
  bool ok =
      job_first_round(source, &round, err) && begin(&self, source, &round, SIZE_MAX, steps, err);
  self.other_digest = digest;
  for (size_t i = 0; ok && i < COUNT_OF(checks); i++)
    ok = checks[i](&self, err);
  end(&self);
  return ok &&
         (!self.faults || FAIL(err, STATUS_FAILED, "%s has %d fault%s", self.system->table.name,
                               self.faults, self.faults > 1 ? "s" : ""));
}

/* Training's checks run each rollout about PASSES times, and aim to end within check_seconds. They
 * are left out if the shortest rollout, of two steps and a score, passes most_rollout_seconds. */
enum { PASSES = 4, SHORTEST_ROLLOUT = 3, MOST_TRAINING_STEPS = 8 };
/* A sound objective pays only for so many points of its round, scored again alone. */
enum { POINTS_REDONE = 2 };
static const double check_seconds = 0.5, most_rollout_seconds = 0.25;
static const double most_start_bytes = 4e6; /* the results take twice as much again */

/* The built-in systems are checked by the tests, a stateful Python model rehearses its own copies,
 * and a command or an objective that takes a point at a time may be random. */
static bool is_worth_checking(const job *source, const trial *widest, double seconds_per_cost) {
  const simulator *system = source->system;
  if (options_has(&source->options, "system.name") || system->opaque ||
      simulator_keeps_folders(system))
    return false;
  /* One lane may take as long as a full call. */
  size_t lanes = smaller(system->batch, widest->rows * larger(widest->columns, 1));
  double call_seconds = seconds_per_cost * (double)lanes;
  return system->table.step ? call_seconds * SHORTEST_ROLLOUT < most_rollout_seconds
                            : system->batch > 1 && call_seconds < most_rollout_seconds;
}

/* How many of the shortest rollouts a pass has time for; 0 if the checks are to be left out. */
static double affordable_rollouts(job *source, const trial_round *round) {
  checker pilot;
  error unused;
  double began = clock_now();
  bool ok = begin(&pilot, source, round, 1, 1, &unused);
  double seconds = clock_now() - began;
  end(&pilot);
  return ok && seconds < most_rollout_seconds ? fmin(check_seconds / PASSES / seconds, INT32_MAX)
                                              : 0;
}

/* Some of the round's cells ran on other ranks. Rounding would grow without limit over a long
 * future, so only short ones are compared. */
static bool check_other_ranks(checker *self, const trial *done, double affordable, error *err) {
  difference found = {.is_rounding = true};
  double steps = fmin(affordable / (double)self->tests.rows + 1, PASSES * MOST_TRAINING_STEPS);
  if (self->are_exact && done->columns &&
      trial_longest_cell(done, done->columns - 1) <= SHORTEST_ROLLOUT * steps &&
      !rollouts_redo(self->system, done, self->tests.rows, &found, err))
    return false;
  return found.is_rounding || say(self, FAULT, RANDOMNESS, PROCESSES_DIFFER);
}

/* A learner's lines begin as the start with other values, so this stores no state. A few steps
 * would show too little of a parameter. */
static void check_lines(job *source, const trial *lines, double seconds_per_cost, error *err) {
  enum { LINES_TRIED = 4, FEWEST_STEPS = 2, MOST_STEPS = 16, COST_OF_STEP = 6 };
  simulator *system = source->system;
  double each = seconds_per_cost * COST_OF_STEP * (double)system->parameters.count;
  if (!system->lineage.has_parameters || lines->rule.row_field != ROW_WHOLE_STATE ||
      simulator_keeps_folders(system) || each <= 0 || each * FEWEST_STEPS > check_seconds)
    return;
  checker self = {.tests = {source, smaller(lines->rows, LINES_TRIED),
                            (int64_t)fmin(check_seconds / each, MOST_STEPS),
                            (char *)lines->row_values, .may_fail = true},
                  .system = system,
                  .repeats = true,
                  .refusal = err};
  check_parameters(&self, &(error){0});
}

bool check_training(job *source, const trial_round *round, bool has_results,
                    double seconds_per_cost, error *err) {
  static bool (*const checks[])(checker *, error *) = {
      check_repeats_in_training, check_lanes, check_advance, check_score_only_reads, check_clones};
  const simulator *system = source->system;
  const trial *widest = round->trials;
  for (size_t i = 1; i < round->count; i++)
    widest = round->trials[i].rows > widest->rows ? &round->trials[i] : widest;
  if (round->count && has_results)
    check_lines(source, widest, seconds_per_cost, err);
  if (!round->count || !is_worth_checking(source, widest, seconds_per_cost))
    return true;
  error unused; /* if the model fails, training meets that too, and can name the piece */
  difference found;
  if (!system->table.step && has_results &&
      (widest->rows < 2 || !widest->columns ||
       !rollouts_redo(system, widest, POINTS_REDONE, &found, &unused) || !found.what))
    return true;
  double affordable = affordable_rollouts(source, round);
  if (affordable <= 0)
    return true;
  double rows = fmin(fmax(affordable, 2), ceil(most_start_bytes / (double)system->state_bytes));
  double steps = fmin(ceil(affordable / DSML_LANE_BLOCK), MOST_TRAINING_STEPS);
  checker self;
  bool ok = begin(&self, source, round, (size_t)rows, (int64_t)steps, &unused);
  self.refusal = err;
  self.most_steps = (int64_t)fmin(PASSES * affordable, MOST_STEPS_TO_DIVERGE);
  for (size_t i = 0; ok && !self.faults && i < COUNT_OF(checks); i++)
    ok = checks[i](&self, &unused);
  if (ok && !self.faults && has_results)
    check_other_ranks(&self, widest, affordable, &unused);
  end(&self);
  return !self.faults;
}
