/* A race sees only what pays within its own length. What pays later, such as a better way of
 * mutating, leaves the run on a plateau, with the cheapest timescales winning every race. The
 * holder's level is known there, so a far challenger gets nearly all of the cost for a stint.
 *
 *   lap      while the run's cost grows by 9%; its mark is the mean of its generations' scores
 *   plateau  eight laps of the holder with no clear upward trend
 *   stint    up to six laps of the challenger, which wins once one is clearly above the plateau
 *   then     the holder runs three laps before the next stint, or eight if it is new */
#ifndef DSML_TUNERS_PLATEAU_H
#define DSML_TUNERS_PLATEAU_H

#include "base/moments.h"
#include "dsml/settings.h"

enum { PLATEAU_LAPS = 8 };

/* Zeroed, it is ready. */
typedef struct {
  moments lap;
  int64_t lap_end; /* a cost */
  int64_t laps;    /* of `marks`, whose last is the latest */
  double marks[PLATEAU_LAPS];
  double bar;        /* the mark that a stint must pass */
  int64_t stint_end; /* a cost */
  int64_t stints;
} plateau;

/* They take turns. What is missing may be foresight, or a state that short sight has not spoilt,
 * or, where the holder has long futures already, the freedom of long lives between selections. */
typedef enum { LONG_FUTURES, LONG_FUTURES_FROM_START, LONG_LIVES, STINT_KINDS } stint_kind;

static inline stint_kind plateau_next_stint(const plateau *self) {
  return (stint_kind)((uint64_t)self->stints % STINT_KINDS);
}

void plateau_bind(plateau *self, archive *store);
/* After each generation of the holder, or in a stint of the challenger. */
void plateau_add(plateau *self, double mark);
/* Between races, at this cost of the run. */
bool plateau_is_reached(plateau *self, int64_t cost);
/* What a generation may cost in a stint that begins now. */
double plateau_stint_generation(int64_t cost);
void plateau_begin_stint(plateau *self, int64_t cost);
typedef enum { STINT_GOES_ON, STINT_WON, STINT_LOST } stint_fate;
stint_fate plateau_judge_stint(plateau *self, int64_t cost);

#endif
