#include "schedule/grain.h"

/* From this on, an evaluation is worth its own message and its own record in the journal. */
static const double costly_seconds = 0.25e-3;
/* The length of a piece of cheaper evaluations, and of a piece of mutants' futures. The latter
 * share their leads and fill the lanes, so they gain by being long. */
static const double evaluations_seconds = 1e-3, futures_seconds = 1;

static double cell_seconds(const scheduled_round *source, const trial *whole) {
  return round_rate(source) * trial_longest_cell(whole, 0);
}

static double grain_seconds(const scheduled_round *source, const trial *whole, size_t ranks) {
  bool is_fine = trial_is_evaluations(whole) &&
                 (source->timed || cell_seconds(source, whole) >= costly_seconds);
  return is_fine ? fmax(evaluations_seconds, least_piece_seconds(ranks)) : futures_seconds;
}

double grain_cost(const scheduled_round *source, const trial *whole, size_t ranks) {
  const double leads_per_piece = whole->columns > 1 ? LEADS_PER_PIECE : 0;
  const simulator *system = source->system;
  double rate = simulator_keeps_folders(system) ? 0 : round_rate(source);
  double one_call = (double)system->batch * trial_longest_cell(whole, 0);
  return fmax(fmax(one_call, leads_per_piece * (double)whole->rule.lead_steps),
              rate > 0 ? grain_seconds(source, whole, ranks) / rate : 0);
}

recorder_request piece_request(const piece *self, size_t ranks) {
  const scheduled_round *source = self->source;
  /* Evaluations that prove slower than expected come back one by one. */
  double slice = 2 * fmax(evaluations_seconds, least_piece_seconds(ranks));
  return (recorder_request){self->part.rows && trial_is_evaluations(piece_whole(self)) ? slice : 0,
                            source->keep_from, self->number, source->timed};
}

bool piece_is_long(const piece *self) {
  const double long_futures_seconds = 0.05;
  const trial *whole = piece_whole(self);
  double rate = round_rate(self->source);
  return rate <= 0 || rate * self->cost >= long_futures_seconds ||
         (trial_is_evaluations(whole) && cell_seconds(self->source, whole) >= 2 * costly_seconds);
}

bool pieces_crowd_rank_0(double seconds, size_t count) {
  /* Going by way of another worker adds two wakings from a short sleep. */
  const double message_seconds = 2.5e-6, detour_seconds = 300e-6, negligible = 0.02;
  return seconds > 0 &&
         message_seconds * (double)count > fmax(detour_seconds, negligible * seconds);
}

bool piece_is_costly(const piece *self, double seconds) {
  const double bytes_per_second = 1e6; /* which the disk takes without slowing the run */
  const double surprise_seconds = 0.1; /* for each evaluation, where they were thought cheap */
  if (seconds < costly_seconds || seconds >= futures_seconds)
    return seconds >= futures_seconds;
  const scheduled_round *source = self->source;
  const trial *whole = piece_whole(self);
  double row_bytes =
      (double)(sizeof(double) * self->part.columns) +
      (whole->candidates && !self->part.column ? (double)source->system->state_bytes : 0);
  if (trial_is_evaluations(whole) && (cell_seconds(source, whole) >= costly_seconds ||
                                      seconds >= surprise_seconds * (double)self->part.rows))
    return true;
  return round_rate(source) * (double)source->cost >= futures_seconds &&
         (double)self->part.rows * row_bytes <= bytes_per_second * seconds;
}

bool round_is_costly(const scheduled_round *source) {
  const trial *first = source->round.trials;
  return simulator_keeps_folders(source->system) ||
         (trial_is_evaluations(first) && cell_seconds(source, first) >= costly_seconds);
}
