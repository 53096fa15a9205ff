#include "schedule/speeds.h"

#include <math.h>

void speed_observe(rank_speed *self, lag_scatter *scatter, double lag, bool evaluations) {
  const double most_pairs = 200, most_pieces = 24, least_pieces = 3;
  /* A fifth slower is ignored, and one evaluation counts as four times slower at most, beyond
   * three deviations of the scatter. */
  const double negligible = log(1.2), outlier = log(4) + 3 * sqrt(scatter->variance);
  /* A rank's first piece has only the usual time to compare with. */
  double jump = lag - self->last_lag, square = self->has_last ? jump * jump / 2 : lag * lag;
  scatter->pairs = fmin(scatter->pairs + 1, most_pairs);
  scatter->variance += (square - scatter->variance) / scatter->pairs;
  self->has_last = true;
  self->last_lag = lag;
  self->pieces = fmin(self->pieces + 1, most_pieces);
  self->mean_lag += ((evaluations ? fmin(lag, outlier) : lag) - self->mean_lag) / self->pieces;
  if (self->mean_lag <= negligible)
    self->mean_lag = self->pieces = 0;
  self->may_be_chance = evaluations && self->pieces < least_pieces;
}

void speed_fade(rank_speed *self) {
  const double kept = 0.99; /* half is forgotten in 70 rounds */
  self->mean_lag *= kept;
}

double speed_slowness(const rank_speed *self, const lag_scatter *scatter) {
  const double standard_errors = 2.5, few_pairs = 4; /* the former: 0.6% of false alarms */
  if (!self->pieces || self->may_be_chance)
    return 1;
  /* A variance from few pairs may be far too low. */
  double error = sqrt(scatter->variance * (1 + few_pairs / scatter->pairs) / self->pieces);
  return exp(fmax(self->mean_lag - standard_errors * error, 0));
}
