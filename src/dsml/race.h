/* Arms with different timescales leave one parent and spend equal cost. After each leg their
 * parents are scored on the same noise. Arm 0 is the run's own line: it holds the answer, and goes
 * on alone between races. Where the settings seek speed, every cost here is a critical path. */
#ifndef DSML_RACE_H
#define DSML_RACE_H

#include "dsml/tuner.h"

enum { RACE_MOST_ARMS = 5, RACE_LAPS = 8, RACE_SAMPLE_COLUMNS = 16 };
/* A race uses the children of a round's key below this. */
enum { RACE_KEYS = RACE_MOST_ARMS + 1 };

/* Marks are scores signed so that higher is better, and -INFINITY where not finite. A lap's mark is
 * the mean of its legs'. When the table is full, laps merge in pairs, so a race can go on. */
typedef struct {
  int64_t leg_cost;     /* per arm; 0 between races */
  int64_t usual_legs;   /* the length that the run can afford for most races */
  int64_t legs;         /* those that are over; -1 until the start is scored */
  int64_t legs_per_lap; /* a power of two */
  int64_t look_ahead;   /* if not 0, the next round scores the parents this many steps on */
  int64_t spent[RACE_MOST_ARMS];
  double start_mark, latest_marks[RACE_MOST_ARMS], laps[RACE_LAPS][RACE_MOST_ARMS];
} race_progress;

typedef struct {
  const dsml_settings *settings;
  size_t size;
  arm arms[RACE_MOST_ARMS];
  int64_t cost;  /* of the whole run */
  int64_t noisy; /* whether the last scoring drew random numbers */
  race_progress now;

  int64_t generation_costs[RACE_MOST_ARMS];
  trial trials[RACE_MOST_ARMS];
  trial_round round;
  bool asked[RACE_MOST_ARMS];
  size_t scored; /* how many parents this round scores, in place of generations */
  int64_t lengths[RACE_SAMPLE_COLUMNS];
  double sums[RACE_MOST_ARMS][RACE_SAMPLE_COLUMNS];
} race;

double race_bytes(const dsml_settings *settings, size_t size);
void race_create(race *self, const dsml_settings *settings, size_t size, const void *start);
void race_destroy(race *self);
void race_bind(race *self, archive *store, const void *answer);

/* The nearest whole timescales that the job allows. */
timescales race_round(const race *self, double mu, double tau);
/* Starts a race between these timescales, one per arm. Only when arm 0 is between generations. */
void race_begin(race *self, const timescales *entrants);
/* The run goes on from the leader's parent, with these timescales. */
void race_end(race *self, size_t leader, timescales times);

void race_ask(race *self, uint64_t key, trial_round *round);
/* Reports arm 0's generations. True if a lap is over, or a look ahead, whose samples are then in
 * `sums`. */
bool race_tell(race *self, outcome *result);

static inline bool race_is_on(const race *self) {
  return self->now.leg_cost != 0;
}

static inline size_t race_laps(const race *self) {
  return self->now.legs > 0 ? (size_t)(self->now.legs / self->now.legs_per_lap) : 0;
}

#endif
