#include "optimise/local/local.h"

#include "base/noise.h"
#include "optimise/local/grain.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15. These are the widths of the
 * sampling at which a descent finishes its work, and at which one that has done so ends it. */
static const double narrow = 0.3, settled = 0.003;
/* The most probes for each sample: in descents that finish, and in all while all converge. */
static const double finishing_share = 0.15, usual_share = 0.25;
/* The samples for each real parameter between two that finish, and more after each that failed. */
static const double wait_per_real = 10, waits_per_failure = 4;
/* The first spread of a descent in a new place, as a part of the distance that it was thrown. */
static const double spread_elsewhere = 0.1;
/* Losses that differ by less than these parts are one record, and one minimum. */
static const double same_record = 1e-11, same_minimum = 1e-9;
static const double least_spread_in_round_offs = 1e3;
/* A survey's first arms, in spreads: usually, beside the global model, around a start that gave the
 * scale, and in a fit. */
static const double usual_arm = 2, arm_in_box = 0.7, arm_at_start = 0.2, arm_of_fit = 0.3;
/* A start below this part of its spread gives the scale. A grid's number moves if its arm has so
 * many steps. */
static const double dwarfed = 4e-3, least_cells = 8;
/* The spread around an answer of the global model's, as a part of the first. */
static const double spread_to_finish = 0.15;
/* The real parameters from which differences are the quicker: on a loss, and in a fit. */
static const double many_in_loss = 5, many_in_fit = 20;
static const double long_run = 2000; /* samples */
/* Past this width many ranks wait for each fit, and BBOB's functions were solved no more often. */
enum { MOST_WIDTH_FOR_ROUTINE_FITS = 256 };

static const search_settings *settings_of(const local_search *self) {
  return self->known->settings;
}

static const search_space *space_of(const local_search *self) {
  return &settings_of(self)->space;
}

static bool is_fit(const local_search *self) {
  return settings_of(self)->system->has_residuals;
}

double local_bytes(const search_settings *settings) {
  return local_model_bytes(space_reals(&settings->space), settings->constraints->count);
}

void local_create(local_search *self, evaluator *known, const restarts *plans,
                  const distribution *sampling) {
  *self = (local_search){known, plans, sampling, .width = search_width(known->settings),
                         .record = INFINITY};
  differences_create(&self->differences, known);
  if (known->settings->fits_models)
    trust_create(&self->trust, known);
}

static void destroy(void *state) {
  local_search *self = state;
  differences_destroy(&self->differences);
  trust_destroy(&self->trust);
}

/* A run that has stored no descents begins one after its next generation. */
static void bind(void *state, archive *store) {
  local_search *self = state;
  if (store->loading && !archive_find(store, "cns/local/begun")) {
    self->differences.descent.stage = DESCENT_IDLE;
    self->trust.stage = TRUST_IDLE;
    self->begun = 0;
    return;
  }
  ARCHIVE_MEMBERS(store, "cns/local", MEMBER(self, begun), MEMBER(self, converged),
                  MEMBER(self, elsewhere), MEMBER(self, spent), MEMBER(self, spent_finishing),
                  MEMBER(self, from_record), MEMBER(self, is_abandoned), MEMBER(self, is_checked),
                  MEMBER(self, is_record_final), MEMBER(self, record), MEMBER(self, sampled),
                  MEMBER(self, first_loss), MEMBER(self, first_minimum));
  differences_bind(&self->differences, store);
  if (settings_of(self)->fits_models)
    trust_bind(&self->trust, store);
}

/* 0 for a number that is held: one that does not matter here, or whose grid is too coarse. */
static double arm_along(const local_search *self, size_t i, const void *values, double arm) {
  const search_space *space = space_of(self);
  const axis *along = &space->axes[i];
  double x = space_on_own_scale(space, along, values);
  if (!space_is_active(space, along->position, values) ||
      (along->steps.step && arm < least_cells * axis_cell(along, x)))
    return 0;
  return fmax(arm, least_spread_in_round_offs * space_precision(space) * fabs(x));
}

static bool favours_differences(const local_search *self, const double *arms) {
  const search_space *space = space_of(self);
  size_t reals = space_reals(space);
  bool moves_reals = true;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    moves_reals &= (arms[i] > 0) == !space->axes[i].steps.step;
  /* A fitted model takes far more time, which a long run or a lone minimum does not repay. */
  bool is_routine = !is_fit(self) && self->converged > 1 &&
                    (!self->elsewhere || restarts_spent(self->plans) > long_run);
  double least = is_routine ? 1 : is_fit(self) ? many_in_fit : many_in_loss;
  size_t width = search_width(settings_of(self));
  /* Points that close together are of no use to a front. */
  return moves_reals && !settings_of(self)->system->objectives.count && (double)reals >= least &&
         (width <= reals || (is_routine && width > MOST_WIDTH_FOR_ROUTINE_FITS));
}

/* A start tells its own size alone, which may be far more than its distance from the minimum. That
 * size also counts for more than bounds that are far wider. */
static double first_arm(const local_search *self, size_t i, double spread) {
  const search_space *space = space_of(self);
  const axis *along = &space->axes[i];
  double size = along->is_log || along->period || self->begun
                    ? 0
                    : fabs(space_on_own_scale(space, along, space->start_values));
  bool is_dwarfed = size > 0 && size < dwarfed * spread && space->has_own_start;
  bool is_sized_by_start = is_dwarfed || (size > 0 && space->is_open[i]);
  return (is_dwarfed ? size : spread) * (is_fit(self)                  ? arm_of_fit
                                         : is_sized_by_start           ? arm_at_start
                                         : settings_of(self)->explores ? arm_in_box
                                                                       : usual_arm);
}

/* Uses up `spread`, which has one for each number. */
static void begin(local_search *self, const void *values, double *spread) {
  const search_space *space = space_of(self);
  bool is_modelled = settings_of(self)->fits_models, moves = false;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    double arm =
        arm_along(self, i, values, is_modelled ? first_arm(self, i, spread[i]) : spread[i]);
    spread[i] = arm || is_modelled ? arm : spread[i];
    moves |= arm > 0;
  }
  if (is_modelled && moves)
    trust_begin(&self->trust, values, spread, favours_differences(self, spread));
  else if (!is_modelled)
    differences_begin(&self->differences, values, spread);
  self->is_abandoned = self->is_checked = false;
  self->begun++;
}

static void begin_at_answer(local_search *self, double part) {
  size_t d = space_of(self)->counts[NUMBERS];
  double *spread =
      memcpy(allocate(d, sizeof *spread), self->sampling->spread[NUMBERS], d * sizeof *spread);
  for (size_t i = 0; i < d; i++)
    spread[i] *= part;
  self->from_record = isfinite(self->known->answer.loss);
  begin(self, answer_values(&self->known->answer), spread);
  free(spread);
}

static void begin_elsewhere(local_search *self) {
  const search_space *space = space_of(self);
  size_t d = space->counts[NUMBERS];
  double *numbers = allocate(2 * d, sizeof *numbers), *spread = numbers + d;
  void *values = allocate(1, space->field->bytes);
  normals_fill(evaluator_key(self->known, KEY_DESCENTS, self->begun), numbers, d);
  restarts_reach(self->plans, spread);
  for (size_t i = 0; i < d; i++) {
    numbers[i] = space->start[NUMBERS][i] + spread[i] * numbers[i];
    spread[i] *= spread_elsewhere;
  }
  space_decode(space, numbers, NULL, values);
  self->from_record = false;
  begin(self, values, spread);
  free(values);
  free(numbers);
}

/* The geometric mean of the deviations of the real numbers that matter, as fractions of their
 * first. */
static double sampling_width(const local_search *self) {
  const search_space *space = space_of(self);
  double sum = 0, count = 0;
  for (size_t j = 0; j < space_reals(space); j++) {
    size_t i = self->differences.reals[j];
    if (space_is_active(space, space->axes[i].position, answer_values(&self->known->answer))) {
      sum += log(self->sampling->spread[NUMBERS][i] / space->first_spread[i]);
      count++;
    }
  }
  return exp(sum / fmax(count, 1));
}

static bool has_new_record(const local_search *self) {
  double record = self->known->answer.loss;
  return self->record - record > same_record * fabs(record);
}

/* Whether the sampling has a new record, and has narrowed enough for that to be in its last basin.
 */
static bool has_record_to_finish(const local_search *self) {
  double samples = restarts_spent(self->plans), n = (double)space_reals(space_of(self));
  bool all_failed = settings_of(self)->surrogate && !is_fit(self) && !self->converged;
  double waits = 1 + (all_failed ? waits_per_failure * (double)self->begun : 0);
  bool has_waited = samples - self->sampled >= wait_per_real * (n + 2) * waits;
  bool is_affordable = (double)self->spent_finishing <= finishing_share * samples;
  return has_new_record(self) && has_waited && is_affordable && self->plans->kind != SCAN &&
         sampling_width(self) < narrow;
}

/* Other places are worth trying in proportion as descents have converged. */
static bool may_try_elsewhere(const local_search *self) {
  double share =
      (is_fit(self) ? 1 : usual_share) * pow((double)self->converged / (double)self->begun, 2);
  return space_is_all_real(space_of(self)) && settings_of(self)->restarts &&
         (double)self->spent < share * restarts_spent(self->plans);
}

void local_consider(local_search *self) {
  if (!self->known || local_is_descending(self))
    return;
  const answer *best = &self->known->answer;
  bool has_record = isfinite(best->loss),
       was_cut_short = self->differences.descent.stage != DESCENT_IDLE;
  bool is_first = !self->begun && (has_record || !restarts_spent(self->plans));
  self->differences.descent.stage = DESCENT_IDLE;
  if (best->noisy ? settings_of(self)->fits_models && (is_first || was_cut_short)
                  : is_first || (has_record && has_record_to_finish(self)))
    begin_at_answer(self, 1);
  else if (!best->noisy && has_record && may_try_elsewhere(self))
    begin_elsewhere(self);
}

void local_begin(local_search *self) {
  self->differences.descent.stage = DESCENT_IDLE;
  begin_at_answer(self, 1);
}

void local_finish(local_search *self) {
  if (self->known && !local_is_descending(self) && self->known->has_score &&
      (self->known->answer.noisy || has_new_record(self))) {
    self->differences.descent.stage = DESCENT_IDLE;
    begin_at_answer(self, spread_to_finish);
  }
}

void local_abandon(local_search *self) {
  self->is_abandoned = local_is_descending(self);
  if (self->is_abandoned && !self->known->under_way[FROM_LOCAL]) {
    self->differences.descent.stage = DESCENT_IDLE;
    self->trust.stage = TRUST_IDLE;
  }
}

bool local_is_stuck_at_answer(const local_search *self) {
  return self->begun && !self->known->answer.noisy && !self->is_record_final &&
         !has_new_record(self);
}

bool local_supersedes_search(const local_search *self) {
  return self->is_record_final && !self->known->answer.noisy && !has_new_record(self) &&
         space_is_all_real(space_of(self)) && sampling_width(self) < settled;
}

bool local_suffices(const local_search *self) {
  return self->converged && !self->elsewhere &&
         (self->known->search || sampling_width(self) < settled);
}

static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  local_search *self = state;
  const trust_descent *own = &self->trust;
  size_t first = to->count, next = (size_t)own->told + self->known->under_way[FROM_LOCAL];
  if (self->is_abandoned)
    return;
  if (!own->stage)
    differences_propose(&self->differences, places, to);
  for (; own->stage && next < own->probes.count && places; next++, places--)
    points_add_values(to, point_values(&own->probes, next), FROM_LOCAL);
  for (size_t row = first; row < to->count; row++)
    feasibility_check(&self->known->feasibility, to, row);
}

static void end_descent(local_search *self, double last, bool converged, bool has_all_digits) {
  self->first_minimum = self->begun > 1 ? self->first_minimum : last;
  self->elsewhere +=
      !(fabs(last - self->first_minimum) <= same_minimum * fabs(self->first_loss - last));
  self->converged += converged;
  if (has_new_record(self) || self->from_record)
    self->is_record_final = converged && has_all_digits;
  self->record = self->known->answer.loss;
  self->sampled = restarts_spent(self->plans);
}

/* Where the run is to end at a minimum, the trust region has the last word. It checks one that has
 * been found, and takes on a loss that was too rough for differences. Constraints are slow to
 * sample, so it takes on those too. */
static void end_differences(local_search *self) {
  const search_settings *settings = settings_of(self);
  const descent *own = &self->differences.descent;
  trust_descent *trust = &self->trust;
  size_t n = own->model.dimension;
  bool may_end_run = !settings->restarts && !settings->constraints->count && !is_fit(self);
  if (!settings->fits_models ||
      (own->converged ? !may_end_run : settings->restarts && !settings->constraints->count)) {
    self->is_checked = own->converged && is_fit(self);
    end_descent(self, *own->model.values, own->converged, descent_has_all_digits(own));
    return;
  }
  double spread[MOST_IN_MODEL] = {0}, curvatures[MOST_IN_MODEL];
  differences_reached(&self->differences, trust->region.centre);
  for (size_t j = 0; j < n; j++) {
    spread[self->differences.reals[j]] = trust->survey.arms[j];
    curvatures[j] = own->model.hessian[j * n + j];
  }
  if (own->converged)
    trust_check(trust, *own->model.values, curvatures);
  else
    trust_begin(trust, trust->region.centre, spread, false);
}

/* The star of a descent on differences is two spreads wide, and so is the survey's last. */
static void turn_to_differences(local_search *self) {
  const trust_descent *own = &self->trust;
  double spread[MOST_IN_MODEL] = {0};
  for (size_t j = 0; j < (size_t)own->region.count; j++)
    spread[own->region.moved[j]] = own->survey.arms[j] / 2;
  differences_begin(&self->differences, own->region.centre, spread);
}

/* A descent that has narrowed to a grid's step goes on with that number held. */
static void leave_grid(local_search *self) {
  const region *around = &self->trust.region;
  double spread[MOST_IN_MODEL] = {0};
  bool moves = false;
  for (size_t j = 0; j < (size_t)around->count; j++) {
    const axis *along = region_axis(around, j);
    double reach = region_extent(around, j);
    if (!along->steps.step || reach >= 2 * axis_cell(along, region_position(around, j)))
      moves = (spread[around->moved[j]] = reach) > 0;
  }
  if (moves)
    trust_begin(&self->trust, around->centre, spread, false);
}

static void observe_trust(local_search *self, point_rows scored) {
  trust_descent *own = &self->trust;
  evaluator *known = self->known;
  for (size_t row = scored.first; row < scored.first + scored.count; row++)
    if (scored.table->fates[row] != POINT_NEW &&
        recent_find(&known->archive.recent, point_values(scored.table, row)) == NO_POINT)
      point_archive_record(&known->archive, scored.table, row, false);
  own->told += (int64_t)scored.count;
  if ((size_t)own->told < own->probes.count)
    return;
  trust_advance(own, self->width, evaluator_key(known, KEY_DESCENTS, -self->spent));
  bool is_astray = own->stage == TRUST_SURVEY || (!own->stage && own->ending == DESCENT_IN_NOISE);
  if (known->answer.noisy && isfinite(own->first_loss) && !is_astray)
    answer_replace(&known->answer, own->region.centre);
  if (!own->stage && own->ending == DESCENT_ON_GRID)
    leave_grid(self);
  if (!own->stage && own->ending == DESCENT_SURVEYED) {
    turn_to_differences(self);
  } else if (!own->stage) {
    bool converged = own->ending == DESCENT_CONVERGED;
    self->is_checked = converged && (is_fit(self) || !settings_of(self)->constraints->count);
    end_descent(self, own->loss, converged, !own->is_blurred);
  }
}

static search_progress observe(void *state, point_rows scored) {
  local_search *self = state;
  if (!scored.count)
    return GOES_ON;
  self->first_loss = self->spent ? self->first_loss : scored.table->losses[scored.first];
  self->spent += (int64_t)scored.count;
  self->spent_finishing += self->from_record * (int64_t)scored.count;
  if (self->is_abandoned) {
    local_abandon(self);
  } else if (self->trust.stage) {
    observe_trust(self, scored);
  } else if (local_takes_differences(self)) {
    for (size_t i = 0; i < scored.count; i++)
      differences_tell(&self->differences, scored.table, scored.first + i);
    if (!local_takes_differences(self))
      end_differences(self);
  }
  return GOES_ON;
}

const proposer local_proposer = {propose, observe, bind, destroy};
