#include "dsml/verdict.h"

#include "base/moments.h"
#include "dsml/width.h"

/* Leads, in standard errors. A costlier challenger needs more, so that among timescales that are
 * as good as each other the run drifts toward the cheapest. */
static const double cheaper_wins = 2, costlier_wins = 3, worth_more_time = 1, hopeless = -2;
/* In usual races. */
static const double soonest_win = 0.5, longest_race = 3;

static double lead_in_lap(const race *track, size_t lap) {
  const double *marks = track->now.laps[lap];
  return marks[CHALLENGER] == marks[HOLDER] ? 0 : marks[CHALLENGER] - marks[HOLDER];
}

/* The challenger's mean lead over the laps, in standard errors. */
static double lead_of_challenger(const race *track) {
  size_t laps = race_laps(track);
  double mean = 0, squares = 0, count = (double)laps;
  for (size_t lap = 0; lap < laps; lap++)
    mean += lead_in_lap(track, lap) / count;
  if (mean == 0)
    return 0;
  if (!isfinite(mean))
    return lead_in_lap(track, laps - 1) > 0 ? INFINITY : -INFINITY;
  for (size_t lap = 0; lap < laps; lap++)
    squares += pow(lead_in_lap(track, lap) / mean - 1, 2);
  return copysign(sqrt(count * (count - 1) / squares), mean);
}

bool holder_rose(const race *track) {
  size_t last = race_laps(track) - 1;
  double middle = track->now.laps[last / 2][HOLDER];
  return track->now.start_mark < middle && middle < track->now.laps[last][HOLDER];
}

static bool holder_fell_throughout(const race *track) {
  const race_progress *now = &track->now;
  size_t laps = race_laps(track), fallen = 0;
  for (size_t lap = 0; lap < laps; lap++)
    fallen += now->laps[lap][HOLDER] < (lap ? now->laps[lap - 1][HOLDER] : now->start_mark);
  return laps >= 6 && fallen == laps;
}

/* On a plateau a costly arm can lead merely by standing still after a lucky start, and tau would
 * ratchet up without end. So it must also gain, and the costlier it is, the more that gain must
 * stand out of the plateau's noise. */
static bool earns_its_cost(const race *track, const race_terms *terms) {
  double gain = track->now.laps[race_laps(track) - 1][CHALLENGER] - track->now.start_mark;
  double doublings =
      log2((double)track->generation_costs[CHALLENGER] / (double)track->generation_costs[HOLDER]);
  return gain > terms->usual_fall * doublings / 2 || holder_fell_throughout(track);
}

int race_verdict(const race *track, const race_terms *terms) {
  size_t laps = race_laps(track);
  if (laps < 3)
    return UNDECIDED;
  double lead = lead_of_challenger(track), latest = lead_in_lap(track, laps - 1);
  double way = (double)track->now.legs / (double)track->now.usual_legs;
  bool cheaper = track->generation_costs[CHALLENGER] < track->generation_costs[HOLDER];
  bool ahead = latest > 0 && (cheaper || earns_its_cost(track, terms));
  if (ahead && laps >= 4 && way >= soonest_win && lead > (cheaper ? cheaper_wins : costlier_wins))
    return CHALLENGER;
  bool catching_up = latest > lead_in_lap(track, laps - 2);
  if (way >= terms->grace && lead < hopeless && !catching_up)
    return HOLDER;
  bool promising = ahead && lead >= worth_more_time;
  return way >= (promising ? longest_race : 1) ? HOLDER : UNDECIDED;
}

static double pace_of(const race *track, int index) {
  return (double)track->arms[index].times.mu / (double)track->generation_costs[index];
}

static int hastier_arm(const race *track) {
  const double pace[] = {pace_of(track, HOLDER), pace_of(track, CHALLENGER)};
  const double notable = 1.05;
  return pace[HOLDER] > notable * pace[CHALLENGER]   ? HOLDER
         : pace[CHALLENGER] > notable * pace[HOLDER] ? CHALLENGER
                                                     : UNDECIDED;
}

/* Where a look costs as much as any other work, it is only for a challenger on a known lag. The lag
 * may be far longer than a race, so the look grows with the run. */
int64_t steps_to_look_ahead(const race *track, const race_terms *terms, int leader) {
  const double spent = (double)track->now.spent[leader], longest_for_run = 1000;
  if (leader != hastier_arm(track))
    return 0;
  if (track->settings->seeks_speed)
    return (int64_t)(2 * spent / PATH_PER_STEP) + 1;
  if (!terms->lag || leader == HOLDER)
    return 0;
  return (int64_t)fmax(spent * fmin(8 * pace_of(track, leader), 1),
                       fmin((double)track->cost / 2, longest_for_run));
}

int verdict_ahead(const race *track) {
  int leader = hastier_arm(track), other = leader == HOLDER ? CHALLENGER : HOLDER;
  double sign = simulator_sign(track->settings->system);
  moments lead = {0};
  for (size_t i = 0; i < track->trials->columns; i++)
    moments_add(&lead, sign * (track->sums[other][i] - track->sums[leader][i]));
  double needed = track->settings->seeks_speed ? 2 : -2;
  return moments_mean(&lead) > needed * moments_standard_error(&lead) ? other : leader;
}
