#include "dsml/tuners/plateau.h"

#include <string.h>

/* Our own. Eight laps double the cost. */
static const double lap_growth = 1.09, stint_laps = 6, stint_generations = 150;
static const int laps_between = 3;
/* In standard errors of the trend, and in deviations of the plateau's laps. */
static const double clear_trend = 3, clearly_above = 2;

void plateau_bind(plateau *self, archive *store) {
  moments *lap = &self->lap;
  ARCHIVE_MEMBERS(store, "tuner/plateau", MEMBER(lap, count), MEMBER(lap, mean),
                  MEMBER(lap, squares), MEMBER(self, lap_end), MEMBER(self, bar),
                  MEMBER(self, stint_end), MEMBER(self, stints));
  archive_bind(store, "tuner/plateau/marks", DSML_F64, 1, (size_t[]){PLATEAU_LAPS}, self->marks);
  bind_within(store, "tuner/plateau/laps", &self->laps, 0, PLATEAU_LAPS);
}

void plateau_add(plateau *self, double mark) {
  moments_add(&self->lap, mark);
}

/* Fits a line to the laps, and sets the bar. */
static bool is_flat(plateau *self) {
  moments level = {0};
  double products = 0, squares = 0;
  for (int lap = 0; lap < PLATEAU_LAPS; lap++) {
    double place = lap - (PLATEAU_LAPS - 1) / 2.0;
    moments_add(&level, self->marks[lap]);
    products += place * (self->marks[lap] - self->marks[0]);
    squares += place * place;
  }
  double trend = products / sqrt(squares), rest = fmax(level.squares - trend * trend, 0);
  self->bar = level.mean + clearly_above * sqrt(level.squares / (PLATEAU_LAPS - 1));
  return trend <= clear_trend * sqrt(rest / (PLATEAU_LAPS - 2));
}

/* Its mark if the lap is over, and else NAN. */
static double end_lap(plateau *self, int64_t cost) {
  if (cost < self->lap_end)
    return NAN;
  double mark = moments_mean(&self->lap);
  self->lap = (moments){0};
  self->lap_end = (int64_t)(lap_growth * (double)cost);
  return mark;
}

bool plateau_is_reached(plateau *self, int64_t cost) {
  double mark = end_lap(self, cost);
  if (isnan(mark))
    return false;
  memmove(self->marks, self->marks + 1, (PLATEAU_LAPS - 1) * sizeof mark);
  self->marks[PLATEAU_LAPS - 1] = mark;
  self->laps += self->laps < PLATEAU_LAPS;
  return self->laps == PLATEAU_LAPS && is_flat(self);
}

double plateau_stint_generation(int64_t cost) {
  return (pow(lap_growth, stint_laps) - 1) * (double)cost / stint_generations;
}

void plateau_begin_stint(plateau *self, int64_t cost) {
  self->stint_end = (int64_t)(pow(lap_growth, stint_laps) * (double)cost);
  self->laps = PLATEAU_LAPS - laps_between;
  self->stints++;
}

stint_fate plateau_judge_stint(plateau *self, int64_t cost) {
  bool is_over = cost >= self->stint_end;
  self->lap_end = is_over ? cost : self->lap_end;
  if (!(end_lap(self, cost) > self->bar))
    return is_over ? STINT_LOST : STINT_GOES_ON;
  self->laps = 0;
  return STINT_WON;
}
