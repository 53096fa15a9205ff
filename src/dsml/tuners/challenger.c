/* Where challengers come from: mostly near the holder, and further afield while it gains nothing.
 */
#include "dsml/critical_path.h"
#include "dsml/tuners/race.h"

/* The powers of a random factor that multiply mu, tau and the mutants. The cheaper come first. */
static const int moves[][3] = {{0, -1, 0}, {-1, -1, 0}, {1, 1, 0},  {-1, 0, 0},
                               {0, 1, 0},  {1, 0, 0},   {0, 0, -1}, {0, 0, 1}};
enum { TIMESCALE_MOVES = 6, MOST_TRIES = 20 };
/* Of a stint's futures. Longer ones leave a parent too few steps to get anywhere. */
enum { LEAST_TAU_PER_MU = 4, MOST_TAU_PER_MU = 12 };

int64_t challenger_moves(const dsml_settings *settings) {
  return settings->tunes_mutants ? (int64_t)COUNT_OF(moves) : TIMESCALE_MOVES;
}

/* The nearest whole timescales that the job allows. */
static timescales nearest(const dsml_settings *settings, double mu, double tau) {
  double most = (double)settings->max_tau;
  mu = fmin(fmax(round(mu), (double)settings->least_mu), most);
  return (timescales){(int64_t)mu, (int64_t)fmin(fmax(round(tau), mu), most)};
}

entrant entrant_at(const race *self, timescales times, double factor) {
  const dsml_settings *settings = self->settings;
  const arm *holder = &self->arms[HOLDER];
  if (!settings->tunes_mutants)
    return (entrant){times, settings->mutants};
  double waves = factor * (double)waves_for(settings, holder->times, arm_mutants(holder));
  size_t filling = filling_mutants(settings, times, (int64_t)fmax(round(waves), 1));
  size_t most = MOST_TUNED_CELLS / offspring_futures(settings, times);
  return (entrant){times, larger(smaller(filling, most), 1)};
}

/* Even in log mu and log tau, with a share for the evolution strategy at tau = mu. */
static entrant draw_anywhere(const race *self, double dearest, pcg32 *stream) {
  const double share_of_strategy = 0.25, least_tau_per_mu = 1.5;
  const dsml_settings *settings = self->settings;
  double longest = dearest / (double)(settings->seeks_speed ? PATH_PER_STEP : settings->mutants);
  double mu = pow(longest, pcg_uniform(stream)), tau = mu;
  if (pcg_uniform(stream) > share_of_strategy)
    tau = least_tau_per_mu * mu * pow(longest, pcg_uniform(stream));
  return entrant_at(self, nearest(settings, mu, tau), 1);
}

/* By a factor from 1.5 to 8, and most often about 2. Its futures outlast a known lag. */
static entrant draw_nearby(const race *self, pcg32 *stream) {
  const double least_doublings = 0.6, further_doublings = 2.4;
  const int *move = moves[self->move];
  double first = pcg_uniform(stream);
  double factor = pow(2, least_doublings + further_doublings * first * pcg_uniform(stream));
  timescales held = self->arms[HOLDER].times;
  timescales times = nearest(self->settings, (double)held.mu * pow(factor, move[0]),
                             (double)held.tau * pow(factor, move[1]));
  if (times.tau - times.mu < self->lag)
    times = nearest(self->settings, (double)times.mu, (double)(times.mu + self->lag));
  return entrant_at(self, times, pow(factor, move[2]));
}

/* A challenger's generation may cost one part in so many of the run, or so many of the holder's. */
static double dearest_generation(const race *self) {
  bool for_speed = self->settings->seeks_speed;
  const double parts_of_run = for_speed ? 20 : 100, of_holder = for_speed ? 3 : 2;
  return fmax((double)self->cost / parts_of_run,
              of_holder * (double)self->generation_costs[HOLDER]);
}

bool challenger_draw(race *self, pcg32 stream, entrant *rival) {
  const double chance_of_afar = self->stalled ? 0.5 : 0.15, least_grace = 1.0 / 8;
  const arm *holder = &self->arms[HOLDER];
  double dearest = dearest_generation(self);
  self->from_afar = pcg_uniform(&stream) < chance_of_afar;
  /* It varies, so that clear losers mostly cost little, and slow starters sometimes get a chance.
   */
  self->grace = pow(least_grace, pcg_uniform(&stream));
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    *rival = self->from_afar ? draw_anywhere(self, dearest, &stream) : draw_nearby(self, &stream);
    bool differs = rival->times.mu != holder->times.mu || rival->times.tau != holder->times.tau ||
                   rival->mutants != arm_mutants(holder);
    if (differs && (double)arm_cost(self->settings, rival->times, rival->mutants) <= dearest)
      return true;
    self->move = (self->move + !self->from_afar) % challenger_moves(self->settings);
  }
  return false;
}

/* The last that costs no more than `dearest`, as tau grows from `from`, and mu too for the ES. */
static bool stretch(const race *self, timescales from, double dearest, entrant *rival) {
  const double growth = 1.25;
  const dsml_settings *settings = self->settings;
  bool found = false, is_strategy = from.tau == from.mu;
  int64_t most =
      is_strategy ? settings->max_tau
                  : (int64_t)smaller(MOST_TAU_PER_MU * (size_t)from.mu, (size_t)settings->max_tau);
  for (int64_t tau = from.tau; tau <= most; tau = (int64_t)ceil(growth * (double)tau)) {
    entrant longer = entrant_at(self, (timescales){is_strategy ? tau : from.mu, tau}, 1);
    if ((double)arm_cost(settings, longer.times, longer.mutants) > dearest)
      break;
    *rival = longer;
    found = true;
  }
  return found;
}

bool challenger_for_stint(const race *self, pcg32 stream, entrant *rival) {
  const int64_t longer = 4, least = self->settings->least_mu;
  const double dearest = plateau_stint_generation(self->cost);
  const timescales held = self->arms[HOLDER].times, shortest = {least, LEAST_TAU_PER_MU * least};
  stint_kind kind = plateau_next_stint(&self->plateau);
  if (kind == LONG_LIVES && held.tau >= LEAST_TAU_PER_MU * held.mu &&
      stretch(self, (timescales){longer * held.mu, longer * held.mu}, dearest, rival))
    return true;
  if (kind == LONG_FUTURES && stretch(self, shortest, dearest, rival) &&
      (held.mu > least || rival->times.tau >= 2 * held.tau))
    return true;
  /* Of what the run affords beyond the shortest futures, most goes to mu, and the rest to tau. */
  entrant cheapest = entrant_at(self, shortest, 1);
  double spare = dearest / (double)arm_cost(self->settings, shortest, cheapest.mutants);
  int64_t mu = (int64_t)((double)least * pow(fmax(spare, 1), 1 - pcg_uniform(&stream) / 2));
  return stretch(self, (timescales){mu, LEAST_TAU_PER_MU * mu}, dearest, rival);
}
