/* What a checkpoint holds of the race. */
#include "dsml/tuners/race.h"

/* A damaged checkpoint must not lead to an overflow, or to an index past the table of laps. */
static bool is_possible(const race *self) {
  const race_progress *now = &self->now;
  bool possible = now->leg_cost > 0 && now->legs >= 0 && now->legs_per_lap > 0 &&
                  now->legs_per_lap < INT32_MAX && now->legs <= RACE_LAPS * now->legs_per_lap &&
                  ((double)now->legs + 2) * (double)now->leg_cost < 1e18 && now->usual_legs > 0 &&
                  now->look_ahead >= 0 && (self->phase != LOOKING_AHEAD || race_laps(self));
  for (size_t i = 0; possible && i < RACE_ARMS; i++)
    possible = fabs((double)now->spent[i] / (double)now->leg_cost - (double)now->legs) <= 2;
  return possible;
}

static void bind_race(race *self, archive *store) {
  race_progress *now = &self->now;
  archive_integer(store, "tuner/race/leg_cost", &now->leg_cost);
  archive_integer(store, "tuner/race/usual_legs", &now->usual_legs);
  archive_integer(store, "tuner/race/legs", &now->legs);
  archive_integer(store, "tuner/race/legs_per_lap", &now->legs_per_lap);
  archive_integer(store, "tuner/race/look_ahead", &now->look_ahead);
  archive_bind(store, "tuner/race/spent", DSML_I64, 1, (size_t[]){RACE_ARMS}, now->spent);
  archive_real(store, "tuner/race/start_mark", &now->start_mark);
  archive_bind(store, "tuner/race/laps", DSML_F64, 2, (size_t[]){RACE_LAPS, RACE_ARMS}, now->laps);
  arm_bind(&self->arms[CHALLENGER], store, "tuner/race/challenger");
  state_bind(self->settings->system, store, "tuner/race/challenger/state",
             self->arms[CHALLENGER].parent);
  if (!is_possible(self))
    archive_reject(store, "tuner/race");
}

void race_bind(race *self, archive *store) {
  arm_bind(&self->arms[HOLDER], store, "dsml/arm");
  mutation_bind(&self->arms[HOLDER].mutation, store, "dsml/arm");
  mutation_bind(&self->arms[CHALLENGER].mutation, store, "tuner/arm_1");
  bind_within(store, "tuner/phase", &self->phase, ALONE, IN_STINT);
  bind_within(store, "tuner/purpose", &self->purpose, FIRST_MATCH, LAG_TEST);
  bind_within(store, "tuner/cost", &self->cost, 0, INT64_MAX / 2);
  bind_within(store, "tuner/lag", &self->lag, 0, LONGEST_LAG);
  bind_within(store, "tuner/move", &self->move, 0, challenger_moves(self->settings) - 1);
  bind_within(store, "tuner/losses", &self->losses, 0, INT32_MAX);
  archive_integer(store, "tuner/noisy", &self->noisy);
  archive_integer(store, "tuner/next_race", &self->next_race);
  archive_integer(store, "tuner/from_afar", &self->from_afar);
  archive_integer(store, "tuner/stalled", &self->stalled);
  archive_real(store, "tuner/grace", &self->grace);
  archive_real(store, "tuner/last_start", &self->last_start);
  archive_real(store, "tuner/usual_fall", &self->usual_fall);
  plateau_bind(&self->plateau, store);
  if (self->phase != ALONE)
    bind_race(self, store);
}
