/* The optimiser's one loop. By generations a batch is a round, and by arrival it is one slot.
 *
 *   until a stop rule, or the last search that cns.restarts allows has ended:
 *     fill a batch, in this order:
 *       the evaluator's own points     the start, or under noise the answer's duel with the centre
 *       the local model's probes       while a descent is under way, and it is its turn
 *       the probes for a fit's errors  once that has ended at a new answer
 *       samples, from one sampler      the listing, if the sampling finds no new point;
 *                                      else the global model, while evaluations are few;
 *                                      else the scan, if this search is one;
 *                                      else CNS, screened by the surrogate while that pays
 *     have it scored; the evaluator keeps the archive and the answer
 *     show each proposer its own points
 *     when the first descent and the global model have ended, move CNS to the answer
 *     when a generation ends, restart if the search has converged, or a descent has outdone it
 *     when either ends, begin a descent if one is due
 *     with no restart left, end at a minimum that has passed its check, or when the sampling has
 *       converged; if a descent is stuck at the answer, sample close around that first
 */
#include "optimise/portfolio.h"

#include "numerics/algebra.h"
#include "optimise/imports.h"
#include "optimise/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Our own. The sampling begins this wide after the first descent, as a part of a restart's reach.
 */
static const double spread_after_descent = 0.5;
static const double stuck_spread = 1e-3; /* as a part of each value */
/* A fit costs the sixth power of the dimension, and pays in the first generations alone. */
enum { MODELLED_GENERATIONS_PER_NUMBER = 100 };

static bool uses_surrogate(const portfolio *self) {
  const evaluator *known = &self->evaluator;
  size_t generations = MODELLED_GENERATIONS_PER_NUMBER * self->settings.space.counts[NUMBERS];
  return self->settings.surrogate && !known->answer.noisy &&
         (size_t)known->generation < generations && !local_suffices(&self->local);
}

static bool is_probing(const portfolio *self) {
  return local_is_descending(&self->local) || standard_errors_are_under_way(&self->errors);
}

static point_source choose_sampler(const portfolio *self, bool may_explore) {
  if (listing_is_due(&self->listing))
    return FROM_LISTING;
  if (may_explore && self->exploring.is_under_way)
    return FROM_GLOBAL;
  if (self->restarts.kind == SCAN)
    return FROM_SCAN;
  bool screens = uses_surrogate(self) && surrogate_screens(&self->surrogate);
  return screens && !is_probing(self) ? FROM_SURROGATE : FROM_CNS;
}

/* How many samples join the points that a batch already has. */
static size_t places_for_samples(const portfolio *self, point_source sampler, const batch *next) {
  const search_settings *settings = &self->settings;
  if (settings->slots)
    return !next->points.count;
  size_t repeats = evaluator_wants_repeat(&self->evaluator), taken = next->new_count + repeats;
  size_t width = search_width(settings), samples = cns_size(&self->cns).samples;
  /* Beside a descent they only fill the job's width. */
  if (sampler == FROM_GLOBAL || (is_probing(self) && !self->exploring.is_under_way))
    return round_up(larger(taken, !next->points.count + repeats), width) - taken;
  if (sampler == FROM_SURROGATE || samples <= 2)
    return samples;
  /* One more point may take the ranks a whole wave more. So a generation makes room for a repeat,
   * and for the other points too if it fills the job's width and can spare it. */
  bool is_full = width > 2 && samples % width == 0;
  return samples - (is_full && samples >= 2 * taken + 2 ? taken : repeats);
}

static void ask(portfolio *self, point_source source, uint64_t key, size_t places, batch *next) {
  size_t first = next->points.count;
  if (places)
    self->proposers[source].calls->propose(self->proposers[source].state, key, places,
                                           &next->points);
  evaluator_screen(&self->evaluator, next, first);
}

static double *const *sound_centre(const portfolio *self) {
  return distribution_is_sound(&self->cns.distribution) ? self->cns.distribution.centre : NULL;
}

bool portfolio_propose(portfolio *self, uint64_t key, batch *next, error *err) {
  evaluator *known = &self->evaluator;
  size_t places = self->settings.slots ? 1 : SIZE_MAX;
  bool is_modelling = local_is_descending(&self->local) || self->exploring.is_under_way;
  batch_clear(next);
  next->wants_residuals =
      self->settings.system->has_residuals && (is_probing(self) || self->settings.fits_models);
  next->rollouts = is_probing(self) ? 1 : cns_rollouts(&self->cns);

  evaluator_propose(known, known->answer.held && !is_modelling ? sound_centre(self) : NULL, places,
                    next);
  if (local_is_descending(&self->local) && !exploration_has_turn(&self->exploring))
    ask(self, FROM_LOCAL, key, places - next->points.count, next);
  if (standard_errors_are_under_way(&self->errors))
    ask(self, FROM_ERRORS, key, places - next->points.count, next);
  point_source sampler = choose_sampler(self, true);
  if (sampler == FROM_GLOBAL && places_for_samples(self, sampler, next)) {
    size_t first = next->points.count;
    exploration_propose(&self->exploring, &next->points);
    evaluator_screen(known, next, first);
  }
  ask(self, sampler, key, places_for_samples(self, sampler, next), next);
  if (!next->points.count) { /* the global model has found no point that is new and feasible */
    sampler = choose_sampler(self, false);
    ask(self, sampler, key, places_for_samples(self, sampler, next), next);
  }
  evaluator_complete(known, key, next);

  if (known->feasibility.failed) {
    *err = known->feasibility.failure;
    return false;
  }
  bool none_is_feasible = sampler != FROM_LISTING;
  for (size_t row = 0; none_is_feasible && row < next->points.count; row++)
    none_is_feasible = next->points.fates[row] == POINT_REJECTED;
  return !none_is_feasible || self->cns.barren < INT64_C(2) * MOST_ASTRAY ||
         FAIL(err, STATUS_FAILED,
              "no sample met the constraints of %s in %" PRId64 " generations; start the search "
              "where they hold, or raise cns.rejections",
              self->settings.system->table.name, self->cns.barren);
}

/* Once the distribution has been placed. */
static void begin_search(portfolio *self) {
  cns_begin(&self->cns);
  scan_begin(&self->scan, &self->evaluator, &self->restarts, &self->cns.distribution);
  surrogate_forget(&self->surrogate);
}

static void begin_first_search(portfolio *self, double *const *centre, const double *spread) {
  distribution_reset(&self->cns.distribution, evaluator_key(&self->evaluator, KEY_SEARCHES, 0),
                     centre, spread);
  begin_search(self);
}

/* The sampling begins where the models have left off, unless noise has kept them at the start. */
static void hand_over(portfolio *self) {
  const evaluator *known = &self->evaluator;
  if (known->generation || known->under_way[FROM_CNS] || !known->has_score ||
      (known->answer.noisy && answer_is_start(&known->answer)))
    return;
  size_t d = self->settings.space.counts[NUMBERS];
  double *spread = allocate(d, sizeof *spread);
  restarts_reach(&self->restarts, spread);
  scale(spread, spread_after_descent, d);
  begin_first_search(self, answer_locate(&known->answer), spread);
  free(spread);
}

/* A last search that has converged elsewhere says nothing of the place where a descent got stuck.
 * So one more begins close around that. */
static bool search_where_stuck(portfolio *self) {
  const search_space *space = &self->settings.space;
  const answer *best = &self->evaluator.answer;
  if (!local_is_stuck_at_answer(&self->local) ||
      !(self->stuck_loss - best->loss > stuck_spread * fabs(best->loss)))
    return false;
  self->stuck_loss = best->loss;
  double *const *centre = answer_locate(best);
  double *spread = allocate(space->counts[NUMBERS], sizeof *spread);
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    spread[i] =
        stuck_spread * (centre[NUMBERS][i] ? fabs(centre[NUMBERS][i]) : space->first_spread[i]);
  begin_first_search(self, centre, spread);
  free(spread);
  return true;
}

static void end_generation(portfolio *self, point_source sampler, search_progress progress,
                           size_t samples) {
  evaluator *known = &self->evaluator;
  bool may_restart = known->search != self->settings.restarts;
  bool has_learnt = sampler >= FROM_CNS && progress == GENERATION_ENDED;
  if (has_learnt && may_restart && local_supersedes_search(&self->local))
    progress = SEARCH_CONVERGED;
  else if (has_learnt && sampler == FROM_CNS && uses_surrogate(self))
    progress = surrogate_follow(&self->surrogate);
  if (sampler != FROM_LISTING)
    listing_watch(&self->listing, self->report.found_new);
  self->restarts.spent[self->restarts.kind] += (int64_t)samples;
  known->generation++;
  if (known->answer.noisy)
    evaluator_follow(known, self->cns.lagrangian.centre_is_inside ? sound_centre(self) : NULL);

  /* A restart in a bad place must not fail a run that has an answer. */
  bool is_lost = has_learnt && self->cns.barren == MOST_ASTRAY && known->search && known->has_score;
  if (may_restart && (progress != GENERATION_ENDED || is_lost)) {
    known->search++;
    restarts_begin(&self->restarts, &self->cns.distribution, is_lost);
    answer_hold_after_restart(&known->answer);
    begin_search(self);
  } else if (progress != GENERATION_ENDED &&
             !(progress == SEARCH_CONVERGED && search_where_stuck(self))) {
    self->ending = progress;
  }
}

/* Where the data leave a parameter open, the fit may be on a saddle or a plateau. */
static bool fit_is_at_minimum(const portfolio *self) {
  const double exact = 1e-18, near = 0.01; /* in standard errors */
  return (self->errors.state == ERRORS_FOUND && !self->errors.measured.undetermined &&
          self->errors.measured.distance < near) ||
         self->evaluator.answer.loss <= exact * fmin(self->local.first_loss, 1);
}

static search_progress show(portfolio *self, point_source source, point_rows scored) {
  return self->proposers[source].calls->observe(self->proposers[source].state, scored);
}

/* A batch's samples are all from one sampler, and come after its other points but for a repeat. */
static point_rows samples_of(batch *done) {
  const point_table *points = &done->points;
  size_t row = 0;
  while (row < points->count && points->sources[row] <= FROM_ERRORS)
    row++;
  return batch_part(done, row < points->count ? (point_source)points->sources[row] : SOURCES);
}

static void conclude(const portfolio *self, outcome *result) {
  const evaluator *known = &self->evaluator;
  const answer *best = &known->answer;
  result->failure = known->feasibility.failed ? &known->feasibility.failure : NULL;
  /* Until a repeat has agreed, a good score may be luck. */
  result->exact = !best->noisy && known->is_steady &&
                  constraints_are_met_at(self->settings.constraints, best->loss);
  if (result->exact)
    result->score = -simulator_sign(self->settings.system) * best->loss;
  else if (!best->noisy && self->settings.constraints->count)
    result->score = NAN;
}

void portfolio_observe(portfolio *self, batch *done, outcome *result) {
  const search_settings *settings = &self->settings;
  evaluator *known = &self->evaluator;
  int64_t search = known->search;
  size_t size = cns_size(&self->cns).samples;
  bool was_exploring = self->exploring.is_under_way;
  bool was_descending = local_is_descending(&self->local);
  bool was_measuring = standard_errors_are_under_way(&self->errors);
  point_rows samples = samples_of(done);
  bool samples_count = samples.count && !self->ending &&
                       done->points.searches[samples.first] == search &&
                       done->points.sources[samples.first] != FROM_GLOBAL;
  if (!evaluator_take(known, done)) {
    begin_first_search(self, settings->space.start, settings->space.first_spread);
    listing_begin(&self->listing, known);
    samples_count = false;
  }
  report_take(&self->report, done, &self->cns.distribution, result);

  /* Samples that only fill a round of probes may be too few to learn from. */
  bool is_round_of_probes = (was_descending || was_measuring) && !settings->slots;
  if (is_round_of_probes && samples.count < settings->usual_samples && !was_exploring) {
    self->local.spent += (int64_t)samples.count;
    samples_count = false;
  }
  if (was_descending)
    show(self, FROM_LOCAL, batch_part(done, FROM_LOCAL));
  if (was_measuring)
    show(self, FROM_ERRORS, batch_part(done, FROM_ERRORS));
  bool descent_ended = was_descending && !local_is_descending(&self->local);

  point_source sampler =
      samples_count ? (point_source)done->points.sources[samples.first] : SOURCES;
  search_progress progress = samples_count ? show(self, sampler, samples) : GOES_ON;
  if (progress)
    end_generation(self, sampler, progress, is_round_of_probes ? samples.count : size);
  exploration_take(&self->exploring, done);
  bool is_exploring = self->exploring.is_under_way;
  if (descent_ended && self->local.is_checked && !settings->restarts &&
      space_is_all_real(&settings->space))
    self->ending = SEARCH_CONVERGED;
  /* The probes for a fit's errors are the check of its descent. */
  if (was_measuring && self->local.is_checked && !fit_is_at_minimum(self) &&
      !standard_errors_are_under_way(&self->errors)) {
    self->local.is_checked = self->local.is_record_final = false;
    self->ending = GOES_ON;
  }
  if ((descent_ended || was_exploring) && !is_exploring)
    hand_over(self);
  /* The models' points come in no generations, so the history has a row for as many as one has. */
  bool is_modelled = is_round_of_probes || (was_exploring && !samples_count);
  result->is_whole = is_modelled && known->has_score && !settings->slots;
  bool has_row = (size_t)self->report.count >= settings->samples || self->ending ||
                 (result->is_whole && *done->points.sources == FROM_OPENING);
  if (is_modelled ? has_row : progress != GOES_ON)
    report_end(&self->report, done, is_modelled ? (size_t)self->report.count : size, search,
               result);
  if (descent_ended || (progress && self->ending == SEARCH_CONVERGED))
    standard_errors_consider(&self->errors);
  if ((progress || descent_ended || was_measuring) && !self->ending && !is_probing(self) &&
      !is_exploring)
    local_consider(&self->local);
  conclude(self, result);
}

stop_reason portfolio_ending(const portfolio *self) {
  const evaluator *known = &self->evaluator;
  if ((size_t)known->opened + known->under_way[FROM_OPENING] < known->openings.count ||
      standard_errors_are_under_way(&self->errors))
    return STOP_NONE;
  if (!self->settings.space.dimension && known->generation)
    return STOP_EXHAUSTED;
  stop_reason used_up = listing_ending(&self->listing);
  return used_up || !self->ending           ? used_up
         : self->ending == SEARCH_CONVERGED ? STOP_CONVERGED
                                            : STOP_DIVERGED;
}

static void enlist(portfolio *self, point_source source, const proposer *calls, void *state) {
  self->proposers[source].calls = calls;
  self->proposers[source].state = state;
}

/* The first search begins at the best of start.evaluations, if there are any. Restarts still begin
 * as the job says. */
static bool place_first_search(portfolio *self, algorithm_setup *setup, error *err) {
  const search_space *space = &self->settings.space;
  evaluator *known = &self->evaluator;
  size_t own_openings = known->openings.count;
  double *spread = allocate(space->counts[NUMBERS], sizeof *spread);
  bool ok = !self->settings.evaluations || setup->resumes ||
            imports_read(&known->archive, &known->feasibility, &known->openings, spread,
                         setup->memory, err);
  if (known->openings.count > own_openings) {
    answer_begin(&known->answer, point_values(&known->openings, own_openings), true);
    begin_first_search(self, answer_locate(&known->answer), spread);
    if (self->settings.surrogate)
      quadratic_fit(&self->surrogate.model);
  } else {
    begin_first_search(self, space->start, space->first_spread);
  }
  free(spread);
  return ok;
}

bool portfolio_create(portfolio *self, algorithm_setup *setup, error *err) {
  search_settings *settings = &self->settings;
  evaluator *known = &self->evaluator;
  if (!search_settings_read(settings, setup, err) || !search_claim_memory(settings, setup, err))
    return false;
  self->stuck_loss = INFINITY;
  report_declare(settings, setup);
  evaluator_create(known, settings);
  restarts_create(&self->restarts, known);
  cns_create(&self->cns, known, &self->restarts);
  listing_begin(&self->listing, known);
  enlist(self, FROM_CNS, &cns_proposer, &self->cns);
  enlist(self, FROM_SCAN, &scan_proposer, &self->scan);
  enlist(self, FROM_LISTING, &listing_proposer, &self->listing);
  if (settings->surrogate) {
    surrogate_create(&self->surrogate, &self->cns);
    enlist(self, FROM_SURROGATE, &surrogate_proposer, &self->surrogate);
  }
  if (settings->explores) {
    exploration_create(&self->exploring, known, &self->local);
    enlist(self, FROM_GLOBAL, &global_proposer, &self->exploring.model);
  }
  if (settings->descends) {
    local_create(&self->local, known, &self->restarts, &self->cns.distribution);
    enlist(self, FROM_LOCAL, &local_proposer, &self->local);
  }
  if (standard_errors_create(&self->errors, known))
    enlist(self, FROM_ERRORS, &errors_proposer, &self->errors);
  if (!place_first_search(self, setup, err))
    return false;
  if (settings->noisy)
    evaluator_meet_noise(known);
  local_consider(&self->local);
  if (known->feasibility.failed)
    *err = known->feasibility.failure;
  return !known->feasibility.failed;
}

void portfolio_destroy(portfolio *self) {
  for (int source = 0; source < SOURCES; source++)
    if (self->proposers[source].calls && self->proposers[source].calls->destroy)
      self->proposers[source].calls->destroy(self->proposers[source].state);
  evaluator_destroy(&self->evaluator);
  search_settings_destroy(&self->settings);
}

void portfolio_bind(portfolio *self, archive *store, const void *stored) {
  archive_integer(store, "cns/ending", &self->ending);
  if (!store->loading || archive_find(store, "cns/stuck_loss"))
    archive_real(store, "cns/stuck_loss", &self->stuck_loss);
  evaluator_bind(&self->evaluator, store, stored);
  restarts_bind(&self->restarts, store);
  if (self->settings.explores)
    exploration_bind(&self->exploring, store);
  report_bind(&self->report, store);
  for (int source = 0; source < SOURCES; source++)
    if (self->proposers[source].calls)
      self->proposers[source].calls->bind(self->proposers[source].state, store);
}
