#include "optimise/local/standard_errors.h"

#include "base/text.h"
#include "optimise/local/recent_slopes.h"

#include <stdlib.h>
#include <string.h>

static const char *const reasons[] = {
    [ERRORS_NO_FREEDOM] = "those need more residuals than parameters, or cns.noise",
    [ERRORS_OFF_MINIMUM] =
        "the answer is more than a standard error from the least squares; they need a "
        "larger budget",
    [ERRORS_TOO_ROUGH] =
        "the residuals near the answer fail, or are too rough or too coarsely rounded "
        "(as by float32) to show their slopes",
    [ERRORS_TOO_NOISY] =
        "the noise in the residuals hides their slopes near the answer; they need a "
        "larger budget, or more cns.rollouts",
    [ERRORS_UNFINISHED] =
        "the run ended before the slopes at the answer were known; they need a larger "
        "budget"};

/* Our own, in standard errors: how far the answer may move before they are measured again, before
 * they are no longer its own, and how far a minimum may be where rounding has stopped a descent. */
static const double worth_measuring = 0.02, still_valid = 0.1, furthest_minimum = 2;
/* These are parts of a value and of a loss. */
static const double same_value = 1e-6, same_loss = 1e-3;
enum { MOST_REALS = 1000 }; /* the cost is their cube */

static const search_space *space_of(const standard_errors *self) {
  return &self->known->settings->space;
}

static size_t position_of(const standard_errors *self, size_t real) {
  return space_of(self)->axes[self->reals[real]].position;
}

static bool is_active(const standard_errors *self, size_t position) {
  return space_is_active(space_of(self), position, answer_values(&self->known->answer));
}

static double answer_along(const standard_errors *self, size_t real) {
  return type_read(space_of(self)->field->type, answer_values(&self->known->answer),
                   position_of(self, real));
}

static fit_covariance covariance_create(size_t n, size_t outputs) {
  return (fit_covariance){allocate(n * n, sizeof(double)), allocate(n + outputs, sizeof(int64_t))};
}

bool standard_errors_create(standard_errors *self, evaluator *known) {
  const search_settings *settings = known->settings;
  const search_space *space = &settings->space;
  size_t n = space_reals(space);
  if (!settings->system->has_residuals || !n || n > MOST_REALS)
    return false;
  *self =
      (standard_errors){known, allocate(n, sizeof(size_t)), .state = ERRORS_UNFINISHED, .loss = NAN,
                        .point = allocate(n + space->field->count, sizeof(double))};
  self->errors = self->point + n;
  for (size_t i = 0, j = 0; i < space->counts[NUMBERS]; i++)
    if (!space->axes[i].steps.step)
      self->reals[j++] = i;
  self->probes.reals = self->reals;
  points_create(&self->probes.points, settings, WITH_ALL & ~WITH_NOISE);
  self->measured = covariance_create(n, settings->constraints->output_count);
  self->candidate = covariance_create(n, settings->constraints->output_count);
  return true;
}

static void destroy(void *state) {
  standard_errors *self = state;
  points_destroy(&self->probes.points);
  free(self->measured.covariance);
  free(self->measured.is_held);
  free(self->candidate.covariance);
  free(self->candidate.is_held);
  free(self->point);
  free(self->reals);
}

static bool is_possible(const standard_errors *self) {
  return self->told >= 0 && (size_t)self->told <= self->probes.points.count &&
         (size_t)self->state < COUNT_OF(reasons);
}

/* The upgrade of a run leaves its errors, without the measurement that they came from. */
static void bind(void *state, archive *store) {
  standard_errors *self = state;
  size_t n = space_reals(space_of(self));
  if (store->loading && !archive_find(store, "cns/fit/loss"))
    return;
  ARCHIVE_MEMBERS(store, "cns/fit", MEMBER(self, loss), MEMBER(self, state));
  archive_real(store, "cns/fit/degrees_of_freedom", &self->measured.freedom);
  archive_reals(store, "cns/fit/point", self->point, n);
  archive_bind(store, "cns/fit/covariance", DSML_F64, 2, (size_t[]){n, n},
               self->measured.covariance);
  if (!store->loading || archive_find(store, "cns/fit/told")) {
    ARCHIVE_MEMBERS(store, "cns/fit", MEMBER(self, told), MEMBER(self, span),
                    MEMBER(&self->probes, pass), MEMBER(&self->probes, round_off),
                    MEMBER(&self->measured, error), MEMBER(&self->measured, distance));
    size_t limits = n + self->known->settings->constraints->output_count;
    archive_bind(store, "cns/fit/is_held", DSML_I64, 1, &limits, self->measured.is_held);
    points_bind(&self->probes.points, store, "cns/fit/probes", WITH_ALL);
  }
  if (store->loading && !is_possible(self))
    archive_reject(store, "cns/fit");
}

/* Whether the answer is within so many standard errors of where they were measured. */
static bool is_near(const standard_errors *self, double errors) {
  const answer *best = &self->known->answer;
  const point_table *points = &self->probes.points;
  if (best->noisy || isnan(self->loss) ||
      (points->count &&
       !differ_in_reals_alone(space_of(self), point_values(points, 0), answer_values(best))))
    return false;
  if (self->state != ERRORS_FOUND)
    return fabs(best->loss - self->loss) <= same_loss * self->loss;
  for (size_t j = 0, n = space_reals(space_of(self)); j < n; j++)
    if (fabs(axis_distance(&space_of(self)->axes[self->reals[j]], self->point[j],
                           answer_along(self, j))) >
        fmax(fmax(errors, self->span) * sqrt(self->measured.covariance[j * n + j]),
             same_value * fabs(self->point[j])))
      return false;
  return true;
}

static void take_score(standard_errors *self, size_t probe, const point_table *from, size_t row) {
  point_table *points = &self->probes.points;
  if (point_residuals(from, row) && !points_residual_count(points))
    points_expect_residuals(points, points_residual_count(from));
  points_copy(points, probe, from, row,
              WITH_LOSSES | WITH_OUTPUTS | (point_residuals(from, row) ? WITH_RESIDUALS : 0));
  self->told++;
}

void standard_errors_consider(standard_errors *self) {
  if (!self->known || self->known->answer.noisy || standard_errors_are_under_way(self) ||
      !constraints_are_met_at(self->known->settings->constraints, self->known->answer.loss) ||
      is_near(self, worth_measuring))
    return;
  const answer *best = &self->known->answer;
  const point_table *recent = &self->known->archive.recent;
  point_table *points = &self->probes.points;
  points->count = 0;
  points_add_values(points, answer_values(best), FROM_ERRORS);
  points_expect_residuals(points, 0);
  self->told = 0;
  self->state = ERRORS_UNFINISHED;
  self->loss = best->loss;
  for (size_t j = 0; j < space_reals(space_of(self)); j++)
    self->point[j] = answer_along(self, j);
  for (size_t row = recent->count; row-- > 0 && !self->told;)
    if (point_residuals(recent, row) && point_has_values(recent, row, answer_values(best)))
      take_score(self, 0, recent, row);
  error_probes_begin(&self->probes);
  /* With every parameter on a bound there is nothing to probe, but an answer is still needed. */
  self->told -= points->count == 1 && self->told;
}

/* Probes go out in order, and a ticket is a probe's number. */
static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  standard_errors *self = state;
  const point_table *points = &self->probes.points;
  size_t probe = (size_t)self->told + self->known->under_way[FROM_ERRORS];
  for (; probe < points->count && places; probe++, places--) {
    size_t row = points_add_values(to, point_values(points, probe), FROM_ERRORS);
    to->tickets[row] = (int64_t)probe;
    feasibility_check(&self->known->feasibility, to, row);
  }
}

static int64_t state_of(const fit_covariance *found, double furthest) {
  return isnan(found->deviation)      ? ERRORS_NO_FREEDOM
         : found->distance > furthest ? ERRORS_OFF_MINIMUM
                                      : ERRORS_FOUND;
}

/* The best pass so far is kept, since the budget may end at any of them. */
static void end_pass(standard_errors *self) {
  int64_t told = self->told;
  pass_verdict verdict = error_probes_conclude(&self->probes, &self->candidate);
  self->told = verdict.goes_on && self->probes.pass == PASS_OF_CHECK ? told : 1;
  fit_covariance found = self->candidate;
  found.error += (double)found.undetermined;
  if (verdict.is_sound &&
      (self->state == ERRORS_UNFINISHED || found.error < self->measured.error)) {
    self->candidate = self->measured;
    self->measured = found;
    self->state = state_of(&found, furthest_minimum);
    self->span = found.deviation > 0 ? fmin(verdict.span / found.deviation, furthest_minimum) : 0;
  }
  if (!verdict.goes_on && self->state == ERRORS_UNFINISHED)
    self->state = ERRORS_TOO_ROUGH;
}

static search_progress observe(void *state, point_rows scored) {
  standard_errors *self = state;
  for (size_t row = scored.first; row < scored.first + scored.count; row++)
    if ((size_t)scored.table->tickets[row] < self->probes.points.count)
      take_score(self, (size_t)scored.table->tickets[row], scored.table, row);
  if (scored.count && (size_t)self->told >= self->probes.points.count)
    end_pass(self);
  return GOES_ON;
}

const proposer errors_proposer = {propose, observe, bind, destroy};

/* Returns what there is to say. If that is ERRORS_FOUND, *result is the answer's. */
static int64_t find(standard_errors *self, const fit_covariance **result) {
  const answer *best = &self->known->answer;
  bool is_measured = is_near(self, still_valid);
  *result = &self->measured;
  if (is_measured && self->state <= ERRORS_NO_FREEDOM)
    return self->state;
  *result = &self->candidate;
  bool is_feasible =
      best->noisy || constraints_are_met_at(self->known->settings->constraints, best->loss);
  if (is_feasible && recent_slopes_conclude(self->known, self->reals, &self->candidate))
    return state_of(*result, 1);
  return is_measured ? self->state : best->noisy ? ERRORS_TOO_NOISY : ERRORS_UNFINISHED;
}

const double *standard_errors_of_answer(standard_errors *self) {
  const fit_covariance *found;
  if (!self->known || find(self, &found) != ERRORS_FOUND)
    return NULL;
  for (size_t i = 0; i < space_of(self)->field->count; i++)
    self->errors[i] = NAN;
  for (size_t j = 0, n = space_reals(space_of(self)); j < n; j++)
    if (is_active(self, position_of(self, j)))
      self->errors[position_of(self, j)] = sqrt(found->covariance[j * n + j]);
  return self->errors;
}

static void name_parameter(const standard_errors *self, size_t position, char **names) {
  const parameter_list *named = &self->known->settings->system->parameters;
  text_append(names, "%s", *names ? ", " : "");
  if (named->count)
    text_append(names, "%s", named->views[position]->name);
  else
    text_append(names, "x[%zu]", position);
}

static void say(char **text, const char *before, char *names, const char *after) {
  if (names)
    text_append(text, "%s %s%s\n", before, names, after);
  free(names);
}

void standard_errors_doubts(standard_errors *self, char **text) {
  const fit_covariance *found;
  if (!self->known || !self->known->has_score)
    return;
  int64_t state = find(self, &found);
  if (state != ERRORS_FOUND) {
    text_append(text, "there are no standard errors, since %s\n", reasons[state]);
    return;
  }
  const search_space *space = space_of(self);
  const constraint_list *limits = self->known->settings->constraints;
  size_t n = space_reals(space), numbers = space->counts[NUMBERS];
  char *open = NULL, *bounded = NULL, *limited = NULL, *discrete = NULL;
  for (size_t j = 0; j < n; j++)
    if ((isinf(found->covariance[j * n + j]) || found->is_held[j]) &&
        is_active(self, position_of(self, j)))
      name_parameter(self, position_of(self, j), found->is_held[j] ? &bounded : &open);
  for (size_t i = 0; i < limits->count; i++) {
    size_t output = limits->items[i].output;
    if (found->is_held[n + output] && !limits->items[i].is_equality &&
        (!i || limits->items[i - 1].output != output))
      text_append(&limited, "%s%s", limited ? ", " : "", limits->outputs[output]);
  }
  for (size_t i = 0; i < space->dimension; i++)
    if ((i >= numbers || space->axes[i].steps.step) && is_active(self, space_position(space, i)))
      name_parameter(self, space_position(space, i), &discrete);
  say(text, "the data does not determine", open,
      ": other values fit as well; hold one of them still, or add data");
  say(text, "the answer lies on a bound of", bounded, ", and the standard errors hold it there");
  say(text, "the answer lies on a limit of", limited, ", and the standard errors hold it there");
  say(text, "the standard errors take", discrete,
      " as known, since only real parameters have slopes");
}
