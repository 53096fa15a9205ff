/* The state of the default tuner. race.c is its loop, challenger.c draws the challengers, and
 * verdict.c judges them. Their constants are our own, and tools/benchmarks/tuners.py measures what
 * they achieve. Where the settings seek speed, every cost here is a critical path. */
#ifndef DSML_TUNERS_RACE_H
#define DSML_TUNERS_RACE_H

#include "base/pcg.h"
#include "dsml/tuner.h"
#include "dsml/tuners/plateau.h"

/* The holder is the run's own line, whose parent is the answer. */
enum { UNDECIDED = -1, HOLDER, CHALLENGER, RACE_ARMS };
/* The tau at which a reward that has told no mutants apart is taken to be constant. */
enum { LONGEST_LAG = 64, LONGEST_LAG_FOR_SPEED = 1000 };
enum { RACE_LAPS = 8, RACE_SAMPLE_COLUMNS = 16 };

typedef enum { ALONE, SCORING_START, RUNNING_LEG, SCORING_LEG, LOOKING_AHEAD, IN_STINT } race_phase;
typedef enum { FIRST_MATCH, REMATCH, LAG_TEST } race_purpose;

/* One race. In a leg, each arm runs generations for the same cost, and its parent then gets a mark.
 * A lap's mark is the mean of its legs'. When the table is full, laps merge in pairs. */
typedef struct {
  int64_t leg_cost;     /* per arm */
  int64_t usual_legs;   /* the length that the run can afford for most races */
  int64_t legs;         /* those that are over */
  int64_t legs_per_lap; /* a power of two */
  int64_t look_ahead;   /* in steps; 0 until that phase */
  int64_t spent[RACE_ARMS];
  double start_mark, laps[RACE_LAPS][RACE_ARMS];
} race_progress;

typedef struct {
  const dsml_settings *settings;
  arm arms[RACE_ARMS];
  int64_t phase;   /* a race_phase: what the next round does */
  int64_t purpose; /* a race_purpose: that of the race that is on, or was last */
  race_progress now;
  int64_t cost;  /* of the whole run */
  int64_t noisy; /* whether the last scoring drew random numbers */
  int64_t lag;   /* steps for which the reward was seen not to tell mutants apart; 0 if none */
  /* The run's cost at which the next race may start, and 0 before the first. One that seeks speed
   * keeps here the cost at which it started. */
  int64_t next_race;

  int64_t move;      /* how a nearby challenger differs from the holder: see challenger.c */
  int64_t from_afar; /* whether the challenger was drawn from anywhere instead */
  int64_t stalled;   /* whether the holder gained nothing in the last race that it won */
  int64_t losses;    /* by challengers, lately */
  double grace;      /* the part of a usual race in which the challenger cannot lose */
  double last_start; /* the mark at which the last race began */
  double usual_fall; /* the mean drop of that mark from race to race: the noise of a plateau */
  plateau plateau;

  /* The rest follows from the above, or serves one round. */
  int64_t generation_costs[RACE_ARMS];
  bool runs[RACE_ARMS]; /* in the next round of a leg */
  trial trials[RACE_ARMS];
  trial_round round;
  int64_t lengths[RACE_SAMPLE_COLUMNS];
  double sums[RACE_ARMS][RACE_SAMPLE_COLUMNS];
} race;

static inline size_t race_laps(const race *self) {
  return (size_t)(self->now.legs / self->now.legs_per_lap);
}

/* All that is saved, but the holder's parent. */
void race_bind(race *self, archive *store);

/* What an arm races with. */
typedef struct {
  timescales times;
  size_t mutants;
} entrant;

/* These timescales, with as many mutants as take `factor` times the holder's waves of ranks. */
entrant entrant_at(const race *self, timescales times, double factor);
/* Also sets the race's move and grace. False if none was found that the run can afford. */
bool challenger_draw(race *self, pcg32 stream, entrant *rival);
/* The same for a stint on a plateau, which looks much further than the holder. */
bool challenger_for_stint(const race *self, pcg32 stream, entrant *rival);
int64_t challenger_moves(const dsml_settings *settings);

/* The winner after a lap, or UNDECIDED. */
int verdict_after_lap(const race *self);
/* How many steps to look ahead before believing that `leader` has won; 0 to believe it at once. */
int64_t verdict_look_ahead(const race *self, int leader);
/* The winner, once that look has filled `sums`. */
int verdict_after_look(const race *self);
bool holder_rose(const race *self);

#endif
