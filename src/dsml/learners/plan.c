#include "dsml/learners/plan.h"

/* The constants are our own, and tools/benchmarks/learners.py measures what they achieve. */
enum { LEAST_PLAN = 1000, PLAN_GROWTH = 4 };
enum { LEAST_SCORES_IN_CLOSING = 3, STEPS_PER_SCORE = 20, REPLICA_STEPS_PER_SCORE = 16 };

/* As fractions of the plan. */
static const double rung_share = 1.0 / 16, closing_from = 0.7;
static const double longest_leg = 1.0 / 26, replicas_leg = 1.0 / 16, shortest_closing = 0.01;
static const double closing_share = 0.25; /* of what is left, for each generation */

static double width_of(const plan *self) {
  return fmax((double)self->settings->parallel, 1);
}

void plan_begin(plan *self) {
  self->budget = self->settings->run->budget;
  self->from = self->settings->run->spent;
  self->end =
      self->budget ? self->budget : fmax(PLAN_GROWTH * self->from, LEAST_PLAN * width_of(self));
}

/* Replicas mend a poor choice of values later, unless these are fixed. */
double plan_rung_cost(const plan *self) {
  bool is_short = has_replicas(self->settings) && !self->has_fixed;
  return rung_share * (self->end - self->from) / (is_short ? 2 : 1);
}

double plan_closing(const plan *self) {
  return self->has_free ? self->from + closing_from * (self->end - self->from) : self->end;
}

double plan_stage_end(const plan *self, int64_t stage, double lines, double begun) {
  double left = self->end - begun;
  if (stage <= LAST_RUNG)
    return begun + fmin(plan_rung_cost(self), self->budget ? left : INFINITY);
  if (has_replicas(self->settings))
    return self->end;
  if (stage == ALONE)
    return plan_closing(self);
  double least = fmax(shortest_closing * (self->end - self->from),
                      LEAST_SCORES_IN_CLOSING * lines * self->settings->run->score_cost);
  double part = fmax(closing_share * left, least);
  return left - part < least ? self->end : begun + part;
}

size_t plan_survivors(const plan *self, int64_t rung, double lines) {
  double rungs_left = (double)(LAST_RUNG - rung);
  double wanted = has_replicas(self->settings)
                      ? pow((double)self->settings->mutants, rungs_left / (LAST_RUNG + 1))
                      : pow(lines, rungs_left / (rungs_left + 1));
  return (size_t)ceil(wanted - 1e-9);
}

/* Of a leg's scores, for each line. */
static double price_of(const plan *self, int64_t stage, double lines) {
  return self->settings->run->score_cost * (stage < ALONE ? 1 : 1 + (double)self->blends / lines);
}

/* A stage has legs, so that a kill or a failure loses little, but scores stay a small part of the
 * cost. Without a budget, a run of n generations is to cost about n squared. */
legs plan_legs(const plan *self, int64_t stage, double lines, double begun, double end) {
  bool are_replicas = has_replicas(self->settings) && stage >= ALONE;
  double price = price_of(self, stage, lines), left = (end - begun) / lines;
  double longest = are_replicas   ? replicas_leg * (self->end - self->from)
                   : self->budget ? longest_leg * self->budget
                                  : 2 * sqrt(begun);
  longest = fmax(longest / width_of(self),
                 self->settings->run->score_cost *
                     (are_replicas ? REPLICA_STEPS_PER_SCORE : STEPS_PER_SCORE));
  double count = fmax(round(left / longest), 1);
  double steps = fmax(ceil(left / count - price), 1), most = (double)self->settings->max_tau;
  return steps > most ? (legs){ceil(left / (most + price)), most} : (legs){count, steps};
}

double plan_steps_left(const plan *self, int64_t stage, double lines, double stage_end) {
  double steps = 0;
  for (double begun = self->settings->run->spent; begun < self->end;) {
    legs each = plan_legs(self, stage, lines, begun, stage_end);
    steps += each.count * each.steps;
    begun += each.count * lines * (each.steps + price_of(self, stage, lines));
    lines = (double)larger(stage <= LAST_RUNG ? plan_survivors(self, stage, lines) : 2,
                           self->settings->parallel);
    stage += stage < CLOSING;
    stage_end = plan_stage_end(self, stage, lines, begun);
  }
  return steps;
}
