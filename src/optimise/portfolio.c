/* The optimiser's one loop. By generations a batch is a round, and by arrival it is one slot.
 *
 *   until a stop rule, or the last search that cns.restarts allows has ended:
 *     fill a batch, in this order:
 *       the evaluator's own points     the start, or under noise the answer's duel with the centre
 *       the local model's probes       while a descent is under way, and it is its turn
 *       the probes for a fit's errors  once that has ended at a new answer
 *       samples, from one sampler      the listing, if the sampling finds no new point;
 *                                      else the global model, while evaluations are few;
 *                                      else a front's infill, in its turn;
 *                                      else the scan, if this search is one;
 *                                      else CNS, screened by the surrogate while that pays
 *     have it scored; the evaluator keeps the archive and the answer
 *     show each proposer its own points
 *     steer: begin the next search or descent, or end (steering.c)
 */
#include "optimise/portfolio.h"

#include "optimise/imports.h"
#include "optimise/memory.h"
#include "optimise/steering.h"

#include <inttypes.h>
#include <stdlib.h>

enum { HELD_REPEATS = 64 }; /* as many as a summary takes */

/* These two choose each point for itself. They have no generations, and may find no point. */
static bool picks_singly(int64_t source) {
  return source == FROM_GLOBAL || source == FROM_INFILL;
}

static point_source choose_sampler(const portfolio *self, bool may_pick) {
  if (listing_is_due(&self->listing))
    return FROM_LISTING;
  if (may_pick && self->exploring.is_under_way)
    return FROM_GLOBAL;
  if (may_pick && has_front(self) && (is_probing(self) || trade_off_has_turn(&self->trading)))
    return FROM_INFILL;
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
  if (picks_singly(sampler) || (is_probing(self) && !self->exploring.is_under_way))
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

bool portfolio_propose(portfolio *self, uint64_t key, batch *next, error *err) {
  evaluator *known = &self->evaluator;
  size_t places = self->settings.slots ? 1 : SIZE_MAX;
  bool may_duel = known->answer.held && !local_is_descending(&self->local) &&
                  !self->exploring.is_under_way && !has_front(self);
  batch_clear(next);
  next->wants_residuals =
      self->settings.system->has_residuals && (is_probing(self) || self->settings.fits_models);
  next->rollouts = is_probing(self) ? 1 : cns_rollouts(&self->cns);

  evaluator_propose(known, may_duel ? sound_centre(self) : NULL, places, next);
  if (local_is_descending(&self->local) && !exploration_has_turn(&self->exploring) &&
      !trade_off_has_turn(&self->trading))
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
  if (!next->points.count) { /* no point was found that is new and feasible */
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

/* The searches of the closing check have one number, so by arrival a point may be from the last. */
static bool is_of_search(const portfolio *self, int64_t source) {
  return source == FROM_LISTING ||
         (!picks_singly(source) && (source == FROM_SCAN) == (self->restarts.kind == SCAN));
}

static turn take_batch(portfolio *self, batch *done, outcome *result) {
  const search_settings *settings = &self->settings;
  evaluator *known = &self->evaluator;
  turn now = {known->search,
              cns_size(&self->cns).samples,
              self->exploring.is_under_way,
              local_is_descending(&self->local),
              standard_errors_are_under_way(&self->errors),
              is_probing(self) && !settings->slots,
              samples_of(done),
              SOURCES};
  size_t first = now.samples.first;
  if (now.samples.count && !self->ending && done->points.searches[first] == now.search &&
      is_of_search(self, done->points.sources[first]))
    now.sampler = (point_source)done->points.sources[first];
  if (!evaluator_take(known, done)) {
    begin_first_search(self, settings->space.start, settings->space.first_spread);
    listing_begin(&self->listing, known);
    self->trading.front.members.count = 0;
    now.sampler = SOURCES;
  }
  trade_off_take(&self->trading, done);
  report_take(&self->report, done, &self->cns.distribution, result);
  /* Samples that only fill a round of probes may be too few to learn from. */
  if (now.is_round_of_probes && now.samples.count < settings->usual_samples && !now.was_exploring) {
    self->local.spent += (int64_t)now.samples.count;
    now.sampler = SOURCES;
  }
  return now;
}

static void show_proposers(portfolio *self, batch *done, turn *now) {
  if (now->was_descending)
    show(self, FROM_LOCAL, batch_part(done, FROM_LOCAL));
  if (now->was_measuring)
    show(self, FROM_ERRORS, batch_part(done, FROM_ERRORS));
  now->descent_ended = now->was_descending && !local_is_descending(&self->local);
  now->progress = now->sampler == SOURCES ? GOES_ON : show(self, now->sampler, now->samples);
}

/* The models' points come in no generations, so the history has a row for as many as one has. */
static void end_row(portfolio *self, const batch *done, const turn *now, outcome *result) {
  const search_settings *settings = &self->settings;
  bool is_modelled = now->is_round_of_probes ||
                     ((now->was_exploring || has_front(self)) && now->sampler == SOURCES);
  result->is_whole = is_modelled && self->evaluator.has_score && !settings->slots;
  bool has_row = (size_t)self->report.count >= settings->samples || self->ending ||
                 (result->is_whole && *done->points.sources == FROM_OPENING);
  if (is_modelled ? has_row : now->progress != GOES_ON)
    report_end(&self->report, done, is_modelled ? (size_t)self->report.count : now->size,
               now->search, result);
}

static void conclude(const portfolio *self, outcome *result) {
  const evaluator *known = &self->evaluator;
  const answer *best = &known->answer;
  result->failure = known->feasibility.failed ? &known->feasibility.failure : NULL;
  if (has_front(self)) {
    report_front(&self->trading.shown, result);
    return;
  }
  /* Until a repeat has agreed, a good score may be luck. */
  result->exact = !best->noisy && known->is_steady &&
                  constraints_are_met_at(self->settings.constraints, best->loss);
  if (result->exact)
    result->score = -simulator_sign(self->settings.system) * best->loss;
  else if (!best->noisy && self->settings.constraints->count)
    result->score = NAN;
}

void portfolio_observe(portfolio *self, batch *done, outcome *result) {
  turn now = take_batch(self, done, result);
  show_proposers(self, done, &now);
  if (has_front(self))
    seek_front(self, &now);
  else
    seek_best_point(self, done, &now);
  end_row(self, done, &now, result);
  conclude(self, result);
}

stop_reason portfolio_ending(const portfolio *self) {
  const evaluator *known = &self->evaluator;
  if ((size_t)known->opened + known->under_way[FROM_OPENING] < known->openings.count ||
      standard_errors_are_under_way(&self->errors))
    return STOP_NONE;
  /* A front gets no final scores, so its one point has them here. */
  bool is_measured = !has_front(self) || !known->answer.noisy || self->trading.spent > HELD_REPEATS;
  if (!self->settings.space.dimension && known->generation)
    return is_measured ? STOP_EXHAUSTED : STOP_NONE;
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
            imports_read(&known->archive, has_front(self) ? &self->trading.front : NULL,
                         &known->feasibility, &known->openings, spread, setup->memory, err);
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
  if (settings->system->objectives.count) {
    trade_off_create(&self->trading, known, &self->local);
    enlist(self, FROM_INFILL, &infill_proposer, &self->trading.infill);
  }
  if (standard_errors_create(&self->errors, known))
    enlist(self, FROM_ERRORS, &errors_proposer, &self->errors);
  if (!place_first_search(self, setup, err))
    return false;
  if (settings->noisy)
    evaluator_meet_noise(known);
  if (!has_front(self))
    local_consider(&self->local);
  if (known->feasibility.failed)
    *err = known->feasibility.failure;
  return !known->feasibility.failed;
}

void portfolio_destroy(portfolio *self) {
  for (int source = 0; source < SOURCES; source++)
    if (self->proposers[source].calls && self->proposers[source].calls->destroy)
      self->proposers[source].calls->destroy(self->proposers[source].state);
  if (has_front(self))
    trade_off_destroy(&self->trading);
  restarts_destroy(&self->restarts);
  evaluator_destroy(&self->evaluator);
  search_settings_destroy(&self->settings);
}

void portfolio_bind(portfolio *self, archive *store, const void *stored) {
  archive_integer(store, "cns/ending", &self->ending);
  evaluator_bind(&self->evaluator, store, stored);
  restarts_bind(&self->restarts, store);
  if (self->settings.explores)
    exploration_bind(&self->exploring, store);
  if (has_front(self))
    trade_off_bind(&self->trading, store);
  report_bind(&self->report, store);
  for (int source = 0; source < SOURCES; source++)
    if (self->proposers[source].calls)
      self->proposers[source].calls->bind(self->proposers[source].state, store);
}
