#include "optimise/global/exploration.h"

#include "optimise/local/grain.h"

/* Our own, tuned on the tuned half of the costly benchmark. The descent's share of the points:
 * under noise, beside integers or choices, and once it gains little. */
static const double share_in_noise = 0.25, share_if_mixed = 0.4, share_if_slow = 0.5;
static const double most_of_round = 0.75;
/* A gain is much if it is this part of all gains so far. */
static const double much = 0.01;
/* These are points for each coordinate. The descent's pace is taken over the first. The global
 * model's fruitless ones then let a descent begin, let it have all places, and end the stage. */
static const double pace_span = 3, usual_wait = 2, wait_in_noise = 12, fair_chance = 3,
                    usual_patience = 15;
/* The stage has this many points, or in a wide job a few rounds. */
static const double usual_length = 250, usual_rounds = 6, most_length = 1000;
/* In deviations of the noise, which so many repeats measure. */
static const double beyond_luck = 8;
enum { MOST_REPEATS = 4 };

static double dimension_of(const exploration *self) {
  return (double)self->known->settings->space.dimension;
}

static double width_of(const exploration *self) {
  return (double)search_width(self->known->settings);
}

/* Whether a descent sees all that matters, near by. */
static bool is_plain(const exploration *self) {
  return space_is_all_real(&self->known->settings->space) && !self->known->answer.noisy;
}

/* The descent's part of the points. */
static double local_share(const exploration *self) {
  if (self->known->answer.noisy)
    return share_in_noise;
  if (!is_plain(self))
    return share_if_mixed;
  bool has_had_its_chance =
      (double)self->fruitless >= fair_chance * (dimension_of(self) + 2) + 2 * width_of(self);
  return self->is_gaining || has_had_its_chance ? 1 : share_if_slow;
}

static void set_width(exploration *self) {
  double share =
      self->is_under_way && self->local->known ? fmin(local_share(self), most_of_round) : 1;
  self->local->width = (size_t)ceil(share * width_of(self));
}

void exploration_create(exploration *self, evaluator *known, local_search *local) {
  *self = (exploration){known,
                        local,
                        .is_under_way = true,
                        .record = INFINITY,
                        .first_record = INFINITY,
                        .mark = INFINITY,
                        .is_gaining = true};
  global_create(&self->model, known);
  set_width(self);
}

/* A run that was stored without this stage is past it. */
void exploration_bind(exploration *self, archive *store) {
  if (store->loading && !archive_find(store, "cns/exploration/spent"))
    self->is_under_way = false;
  else
    ARCHIVE_MEMBERS(store, "cns/exploration", MEMBER(self, is_under_way), MEMBER(self, spent),
                    MEMBER(self, fruitless), MEMBER(self, owed), MEMBER(self, record),
                    MEMBER(self, first_record), MEMBER(self, mark), MEMBER(self, marked),
                    MEMBER(self, is_gaining));
  set_width(self);
}

/* Under noise no descent begins until the global model has had its say, so the first point is
 * scored twice before a survey is paid for. */
bool exploration_has_turn(const exploration *self) {
  if (!self->is_under_way)
    return false;
  bool looks_for_noise =
      !self->spent && width_of(self) < 2 * dimension_of(self) && !self->known->settings->slots;
  return self->owed >= width_of(self) || looks_for_noise;
}

static bool is_much(const exploration *self, double before, double now) {
  return before - now > much * (self->first_record - now) || (isfinite(now) && !isfinite(before));
}

static void take_pace(exploration *self) {
  double probed = (double)self->local->spent;
  if (probed - self->marked < pace_span * (dimension_of(self) + 1))
    return;
  self->is_gaining = is_much(self, self->mark, self->record);
  self->mark = self->record;
  self->marked = probed;
}

/* Returns whether the global model has found a better place than the descent is in. */
static bool take_record(exploration *self) {
  const answer *best = &self->known->answer;
  double before = self->record;
  self->record = best->loss;
  if (!isfinite(self->first_record) ||
      !constraints_are_met_at(self->known->settings->constraints, self->first_record))
    self->first_record = self->record;
  take_pace(self);
  bool has_won = self->record < before && best->source == FROM_GLOBAL;
  if (has_won && is_much(self, before, self->record))
    self->fruitless = 0;
  return has_won;
}

/* The recent row with the lowest score, if that is far below the leader's even for luck. The model
 * is then too smooth to see it, or the repeats have yet to show how large the noise is. */
static size_t find_challenger(const exploration *self, size_t leader) {
  const point_table *recent = &self->known->archive.recent;
  size_t lowest = leader;
  for (size_t row = 0; row < recent->count; row++)
    lowest = point_standing(recent, row) < point_standing(recent, lowest) ? row : lowest;
  double lead = recent->losses[leader] - recent->losses[lowest];
  return !self->known->settings->constraints->count &&
                 lead > beyond_luck * grain_of_repeats(recent, recent->losses[lowest]).most
             ? lowest
             : NO_POINT;
}

void exploration_propose(exploration *self, point_table *to) {
  const point_table *recent = &self->known->archive.recent;
  size_t leader =
      self->is_under_way && self->known->answer.noisy ? global_estimate(&self->model) : NO_POINT;
  if (leader == NO_POINT || self->known->under_way[FROM_GLOBAL] > 1)
    return;
  size_t challenger = find_challenger(self, leader), repeats = 0;
  for (size_t row = 0; row < recent->count; row++)
    repeats += recent->sources[row] == FROM_REPEAT;
  if (!repeats || (challenger != NO_POINT && repeats < MOST_REPEATS))
    points_add_values(to, point_values(recent, repeats ? challenger : leader), FROM_GLOBAL);
}

/* The same as take_record, under noise. The descent's centre is the answer unless it is clearly the
 * worse. */
static bool take_estimate(exploration *self) {
  answer *best = &self->known->answer;
  size_t row = global_estimate(&self->model);
  if (row == NO_POINT)
    return false;
  size_t challenger = find_challenger(self, row);
  const void *leader =
      point_values(&self->known->archive.recent, challenger == NO_POINT ? row : challenger);
  const trust_descent *trust = &self->local->trust;
  bool has_won = false;
  if (trust->stage) {
    loss_estimate own = global_estimate_at(&self->model, trust->region.centre);
    loss_estimate other = global_estimate_at(&self->model, leader);
    has_won = own.mean - other.mean > hypot(own.deviation, other.deviation);
  }
  if (has_won || trust->stage <= TRUST_SURVEY)
    answer_replace(best, leader);
  return has_won;
}

void exploration_take(exploration *self, batch *done) {
  if (!self->is_under_way)
    return;
  bool is_noisy = self->known->answer.noisy;
  size_t own = batch_part(done, FROM_GLOBAL).count, probed = batch_part(done, FROM_LOCAL).count;
  double n = dimension_of(self), width = width_of(self);
  bool is_first_survey = (double)self->spent < 2 * n && self->local->trust.stage != TRUST_IDLE;
  self->spent += (int64_t)done->new_count;
  self->fruitless += (int64_t)own;
  bool has_won = is_noisy ? take_estimate(self) : take_record(self);
  if (!is_first_survey)
    self->owed = fmax(self->owed + (double)probed * (1 / local_share(self) - 1) - (double)own, 0);
  double wait = is_noisy ? wait_in_noise * (n + 2) : usual_wait * (n + 2);
  bool has_waited = (double)self->fruitless >= wait;
  if (has_won || (is_noisy && (double)self->spent < wait))
    local_abandon(self->local);
  else if (has_waited)
    local_finish(self->local);
  if (is_noisy && (has_won || has_waited))
    self->fruitless = 0;
  double most = fmax(usual_length, fmin(usual_rounds * width, most_length));
  double patience = is_plain(self) ? fmax(usual_patience * (n + 2), 4 * width) : INFINITY;
  self->is_under_way =
      (double)self->spent < most && (double)self->fruitless < patience && !self->known->generation;
  if (!self->is_under_way && is_noisy)
    local_finish(self->local);
  set_width(self);
}
