/* How long a piece may be. A stop loses the pieces in flight, and an evaluation's time is not known
 * until it ends, so a costly evaluation is a piece of its own. */
#ifndef SCHEDULE_GRAIN_H
#define SCHEDULE_GRAIN_H

#include "schedule/piece.h"

/* Each piece of a row repeats the row's lead, so it should cost this many leads: 3% is then waste.
 */
enum { LEADS_PER_PIECE = 30 };

/* Seconds per cost, from this round if there was none before; 0 if nothing has ended yet. */
static inline double round_rate(const scheduled_round *source) {
  return source->seconds_per_cost > 0 || !source->timed_cost
             ? source->seconds_per_cost
             : source->timed_seconds / source->timed_cost;
}

/* A piece must outlast its own messages, and rank 0's serving every other rank once. */
static inline double least_piece_seconds(size_t ranks) {
  const double own_messages = 100e-6, serving_a_rank = 8e-6;
  return own_messages + serving_a_rank * (double)ranks;
}

/* The most cost of a piece of this trial; one call of the system is never cut. */
double grain_cost(const scheduled_round *source, const trial *whole, size_t ranks);
/* What the rank that runs a piece is to record of it. */
recorder_request piece_request(const piece *self, size_t ranks);
/* Whether it is too long, or too uncertain, for the workers to wait for rank 0 meanwhile. */
bool piece_is_long(const piece *self);
/* Whether so many pieces at once are too short for rank 0 to attend to each by itself. */
bool pieces_crowd_rank_0(double seconds, size_t count);
/* Whether a piece that took so long is worth a record in the journal. */
bool piece_is_costly(const piece *self, double seconds);
/* Whether some piece of this short round would be. */
bool round_is_costly(const scheduled_round *source);

#endif
