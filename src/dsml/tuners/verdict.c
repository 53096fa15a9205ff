/* Who has won a race. */
#include "base/moments.h"
#include "dsml/critical_path.h"
#include "dsml/tuners/race.h"

/* Leads, in standard errors. A costlier challenger needs more, so that among timescales that are
 * as good as each other the run drifts toward the cheapest. */
static const double cheaper_wins = 2, costlier_wins = 3, worth_more_time = 1, hopeless = -2;
/* In usual races. */
static const double soonest_win = 0.5, longest_race = 3;
enum { LAPS_TO_LOSE = 3, LAPS_TO_WIN = 4, LAPS_OF_DECLINE = 6 };

static double lead_in_lap(const race *self, size_t lap) {
  const double *marks = self->now.laps[lap];
  return marks[CHALLENGER] == marks[HOLDER] ? 0 : marks[CHALLENGER] - marks[HOLDER];
}

/* The challenger's mean lead over the laps, in standard errors. */
static double lead_of_challenger(const race *self) {
  size_t laps = race_laps(self);
  double mean = 0, squares = 0, count = (double)laps;
  for (size_t lap = 0; lap < laps; lap++)
    mean += lead_in_lap(self, lap) / count;
  if (mean == 0)
    return 0;
  if (!isfinite(mean))
    return lead_in_lap(self, laps - 1) > 0 ? INFINITY : -INFINITY;
  for (size_t lap = 0; lap < laps; lap++)
    squares += pow(lead_in_lap(self, lap) / mean - 1, 2);
  return copysign(sqrt(count * (count - 1) / squares), mean);
}

bool holder_rose(const race *self) {
  size_t last = race_laps(self) - 1;
  double middle = self->now.laps[last / 2][HOLDER];
  return self->now.start_mark < middle && middle < self->now.laps[last][HOLDER];
}

static bool holder_fell_throughout(const race *self) {
  const race_progress *now = &self->now;
  size_t laps = race_laps(self), fallen = 0;
  for (size_t lap = 0; lap < laps; lap++)
    fallen += now->laps[lap][HOLDER] < (lap ? now->laps[lap - 1][HOLDER] : now->start_mark);
  return laps >= LAPS_OF_DECLINE && fallen == laps;
}

/* On a plateau a costly arm can lead merely by standing still after a lucky start, and tau would
 * ratchet up without end. So it must also gain, and the costlier it is, the more that gain must
 * stand out of the plateau's noise. */
static bool earns_its_cost(const race *self) {
  double gain = self->now.laps[race_laps(self) - 1][CHALLENGER] - self->now.start_mark;
  double doublings =
      log2((double)self->generation_costs[CHALLENGER] / (double)self->generation_costs[HOLDER]);
  return gain > self->usual_fall * doublings / 2 || holder_fell_throughout(self);
}

int verdict_after_lap(const race *self) {
  size_t laps = race_laps(self);
  if (laps < LAPS_TO_LOSE)
    return UNDECIDED;
  double lead = lead_of_challenger(self), latest = lead_in_lap(self, laps - 1);
  double elapsed = (double)self->now.legs / (double)self->now.usual_legs;
  bool cheaper = self->generation_costs[CHALLENGER] < self->generation_costs[HOLDER];
  bool ahead = latest > 0 && (cheaper || earns_its_cost(self));
  if (ahead && laps >= LAPS_TO_WIN && elapsed >= soonest_win &&
      lead > (cheaper ? cheaper_wins : costlier_wins))
    return CHALLENGER;
  bool catching_up = latest > lead_in_lap(self, laps - 2);
  if (elapsed >= self->grace && lead < hopeless && !catching_up)
    return HOLDER;
  bool promising = ahead && lead >= worth_more_time;
  return elapsed >= (promising ? longest_race : 1) ? HOLDER : UNDECIDED;
}

/* The steps that an arm's parent takes for a unit of cost. */
static double pace_of(const race *self, int index) {
  return (double)self->arms[index].times.mu / (double)self->generation_costs[index];
}

static int arm_with_more_steps(const race *self) {
  const double pace[] = {pace_of(self, HOLDER), pace_of(self, CHALLENGER)};
  const double notable = 1.05;
  return pace[HOLDER] > notable * pace[CHALLENGER]   ? HOLDER
         : pace[CHALLENGER] > notable * pace[HOLDER] ? CHALLENGER
                                                     : UNDECIDED;
}

/* Where the reward lags, the arm whose parent takes more steps leads by collecting sooner what both
 * have earned. On spare ranks a look is cheap, and lasts twice the race. Elsewhere it is only for a
 * challenger on a known lag, which may be far longer than a race, so the look grows with the run.
 */
int64_t verdict_look_ahead(const race *self, int leader) {
  const double spent = (double)self->now.spent[leader], per_step_raced = 8, longest_for_run = 1000;
  if (leader != arm_with_more_steps(self))
    return 0;
  if (self->settings->seeks_speed)
    return (int64_t)(2 * spent / PATH_PER_STEP) + 1;
  if (!self->lag || leader == HOLDER)
    return 0;
  return (int64_t)fmax(spent * fmin(per_step_raced * pace_of(self, leader), 1),
                       fmin((double)self->cost / 2, longest_for_run));
}

int verdict_after_look(const race *self) {
  int leader = arm_with_more_steps(self), other = leader == HOLDER ? CHALLENGER : HOLDER;
  double sign = simulator_sign(self->settings->system);
  moments lead = {0};
  for (size_t i = 0; i < self->trials->columns; i++)
    moments_add(&lead, sign * (self->sums[other][i] - self->sums[leader][i]));
  /* Where both parents end dead or alike, a look shows nothing, and only what cannot gain by
   * outrunning the lag is believed. */
  timescales held = self->arms[HOLDER].times, tried = self->arms[CHALLENGER].times;
  if ((lead.count < 2 || (!lead.mean && !lead.squares)) && leader == CHALLENGER)
    return tried.mu <= held.mu && tried.tau - tried.mu >= self->lag &&
                   (tried.tau > tried.mu || held.tau == held.mu)
               ? CHALLENGER
               : HOLDER;
  /* In standard errors. For speed the leader has the benefit of the doubt, and else the holder. */
  double needed = self->settings->seeks_speed ? 2 : -2;
  return moments_mean(&lead) > needed * moments_standard_error(&lead) ? other : leader;
}
