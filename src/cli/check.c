#include "cli/check.h"

#include "cli/probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A mutation may be rare, so clones get this long before they are said never to diverge. */
enum { MOST_STEPS_TO_DIVERGE = 1024 };

typedef enum { PASSED, FAULT, WARNING, SKIPPED, TIMED } verdict;

typedef struct {
  probe probe;
  probe_result first;
  simulator *system;
  uint64_t other_digest;
  bool repeats; /* without that, no other comparison means anything */
  int faults;
} checker;

PRINTF_LIKE(4)
static bool say(checker *self, verdict found, const char *subject, const char *format, ...) {
  static const char *const labels[] = {"ok", "FAULT", "warning", "skipped", "time"};
  va_list arguments;
  va_start(arguments, format);
  printf("%-8s%s: ", labels[found], subject);
  vprintf(format, arguments);
  putchar('\n');
  fflush(stdout);
  va_end(arguments);
  self->faults += found == FAULT;
  return true;
}

static bool rerun(checker *self, probe_order order, const char **difference, error *err) {
  probe_result again;
  bool ok = probe_run(&self->probe, order, &again, err);
  *difference = probe_difference(&self->probe, &self->first, &again);
  probe_result_destroy(&again);
  return ok;
}

/* The next values of the C library's generators after a fixed seed, unless something has drawn. */
static long library_draws(void) {
  long drawn = random() ^ lrand48();
  srandom(1); /* NOLINT(cert-msc32-c,cert-msc51-cpp) */
  srand48(1);
  return drawn;
}

static bool check_repeats(checker *self, error *err) {
  const char *state = "hidden state", *randomness = "own randomness", *difference;
  const char *remedy = "Draw from dsml's generator alone, or seed yours from it in every call";
  library_draws();
  long undisturbed = library_draws();
  if (!rerun(self, BACKWARDS, &difference, err))
    return false;
  self->repeats = !difference;
  if (probe_digest(&self->probe, &self->first) != self->other_digest)
    say(self, FAULT, randomness, "two processes gave different results from one seed. %s", remedy);
  else if (difference && library_draws() != undisturbed)
    say(self, FAULT, randomness, "the model calls rand, random or drand48. %s", remedy);
  else if (say(self, PASSED, randomness, "two processes agree") && difference)
    return say(self, FAULT, state,
               "the same rollout run twice differs in %s. Something outlasts a call: a global or "
               "static variable, the model, scratch memory, or a random generator of its own. "
               "Keep all that changes in %s",
               difference,
               self->system->opaque ? "the state, or it does not survive a save" : "fields");
  return difference ? say(self, SKIPPED, state, "mend the randomness first")
                    : say(self, PASSED, state, "rollouts repeat in any order");
}

static bool check_lanes(checker *self, error *err) {
  const char *subject = "lanes", *difference;
  if (self->system->lanes < 2)
    return say(self, SKIPPED, subject, "the system takes one state at a time");
  if (!self->repeats)
    return say(self, SKIPPED, subject, "rollouts do not repeat");
  if (!rerun(self, TOGETHER, &difference, err))
    return false;
  if (!difference)
    return say(self, PASSED, subject, "a state gives the same bits alone and among others");
  return say(self, FAULT, subject,
             "a state alone and among others differs in %s. Lanes must not mix, nor round "
             "differently: look at strides, sums over lanes, matrix products (in Python, try "
             "vectorized = 16) and -ffp-contract=off",
             difference);
}

static bool check_advance(checker *self, error *err) {
  const char *subject = "advance", *difference;
  dsml_system *table = &self->system->table, whole = *table;
  if (!table->advance || !table->step || self->system->opaque)
    return true;
  if (!self->repeats)
    return say(self, SKIPPED, subject, "rollouts do not repeat");
  table->advance = NULL;
  bool ok = rerun(self, ONE_BY_ONE, &difference, err);
  *table = whole;
  return ok &&
         (difference ? say(self, FAULT, subject, "it differs from step and score in %s", difference)
                     : say(self, PASSED, subject, "it gives the bits of step and score"));
}

static bool check_score_only_reads(checker *self, error *err) {
  const char *subject = "score", *altered;
  if (self->system->opaque) /* whose every future begins from a copy */
    return true;
  if (!probe_scoring_alters(&self->probe, &altered, err))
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
  if (!probe_storing_alters(&self->probe, &alters, err))
    return false;
  return alters ? say(self, FAULT, subject,
                      "the state does not survive a save: once loaded, it goes on to other scores. "
                      "Something is left out, such as an optimiser, a counter, a gradient, or that "
                      "two "
                      "arrays share memory")
                : say(self, PASSED, subject, "a state that is saved and loaded goes on the same");
}

static bool check_parameters(checker *self, error *err) {
  const parameter_list *list = &self->system->parameters;
  for (size_t i = 0; self->system->lineage.has_parameters && self->repeats && i < list->count;
       i++) {
    bool matters;
    if (!probe_parameter_matters(&self->probe, i, &matters, err))
      return false;
    if (!matters)
      say(self, WARNING, list->views[i]->name,
          "other values give the same scores; does the step use it?");
  }
  return true;
}

static bool check_clones(checker *self, error *err) {
  const char *subject = "clones";
  int64_t steps = self->probe.steps;
  if (!steps)
    return true;
  bool diverge,
      needed = self->probe.job->algorithm->needs_steps && !self->system->lineage.has_parameters;
  for (;; steps *= 4) {
    if (!probe_clones_diverge(&self->probe, steps, &diverge, err))
      return false;
    if (diverge)
      return say(self, PASSED, subject, "they diverge within %" PRId64 " steps", steps);
    if (!needed)
      return say(self, PASSED, subject, "they stay alike, which this algorithm does not mind");
    if (steps >= MOST_STEPS_TO_DIVERGE)
      return say(self, FAULT, subject,
                 "they never diverge in %" PRId64 " steps, so DSML has nothing to select among. "
                 "Let dsml's noise into the step",
                 steps);
  }
}

static bool check_finite(checker *self, error *err) {
  const char *subject = "non-finite scores", *name = simulator_score_name(self->system);
  const double *sums = self->first.sums;
  size_t rows = self->probe.rows, bad = 0, alike = 0;
  for (size_t row = 0; row < rows; row++) {
    bad += !isfinite(sums[row]);
    alike += sums[row] == sums[0];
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

static const char *seconds_text(checker *self, double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  size_t unit = 0;
  for (; seconds < 1 && unit + 1 < COUNT_OF(units); unit++)
    seconds *= 1000;
  return options_key(&self->probe.job->options, "%.*f %s", seconds < 10, seconds, units[unit]);
}

static bool report_times(checker *self, error *err) {
  double step = 0, score;
  if ((self->probe.steps && !probe_time(&self->probe, true, &step, err)) ||
      !probe_time(&self->probe, false, &score, err))
    return false;
  const char *each = self->system->lanes > 1 ? " per lane" : "";
  if (self->probe.steps)
    say(self, TIMED, "step", "%s%s", seconds_text(self, step), each);
  say(self, TIMED, "score", "%s%s", seconds_text(self, score), each);
  return say(self, TIMED, "first round", "about %s on one rank",
             seconds_text(self, self->probe.round_steps * step + self->probe.round_scores * score));
}

static bool report_doubts(checker *self, error *err) {
  const char *doubts = self->probe.job->options.warnings;
  for (const char *line = doubts; line && *line; line += strcspn(line, "\n") + 1)
    say(self, WARNING, "job", "%.*s", (int)strcspn(line, "\n"), line);
  return true;
}

static bool begin(checker *self, job *source, int64_t steps, error *err) {
  *self = (checker){.system = source->system};
  return probe_create(&self->probe, source, steps, err) &&
         probe_run(&self->probe, ONE_BY_ONE, &self->first, err);
}

static void end(checker *self) {
  probe_result_destroy(&self->first);
  probe_destroy(&self->probe);
}

bool check_digest(job *source, int64_t steps, uint64_t *digest, error *err) {
  checker self;
  bool ok = begin(&self, source, steps, err);
  if (ok)
    *digest = probe_digest(&self.probe, &self.first);
  end(&self);
  return ok;
}

bool check_system(job *source, int64_t steps, uint64_t digest, error *err) {
  static bool (*const checks[])(checker *, error *) = {
      check_repeats,    check_lanes,  check_advance, check_score_only_reads, check_storing,
      check_parameters, check_clones, check_finite,  report_doubts,          report_times};
  checker self;
  bool ok = begin(&self, source, steps, err);
  self.other_digest = digest;
  for (size_t i = 0; ok && i < COUNT_OF(checks); i++)
    ok = checks[i](&self, err);
  end(&self);
  return ok &&
         (!self.faults || FAIL(err, STATUS_FAILED, "%s has %d fault%s", self.system->table.name,
                               self.faults, self.faults > 1 ? "s" : ""));
}
