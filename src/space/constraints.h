/* The job's [constraints]: limits on a score's further outputs. */
#ifndef SPACE_CONSTRAINTS_H
#define SPACE_CONSTRAINTS_H

#include "base/options.h"

/* One side of an output's range. */
enum { MOST_CONSTRAINED = 1000 };

typedef struct {
  size_t output;
  double sign, bound; /* 1 for an upper bound, -1 for a lower */
} constraint;

/* Zeroed, there are none. */
typedef struct {
  const char *const *outputs; /* their names, which the options own */
  size_t output_count;
  constraint *items;
  size_t count;
} constraint_list;

/* Bad values are left in the job. */
void constraints_read(constraint_list *self, options *job);
void constraints_destroy(constraint_list *self);

/* Below, `outputs` has a value for each name. The excess is at most 0 where a constraint is met. */
static inline double constraint_excess(const constraint *self, const double *outputs) {
  return self->sign * (outputs[self->output] - self->bound);
}

/* The sum of the excesses above 0, each as a fraction of its bound unless that is 0. It is infinite
 * if an output is NaN. */
double constraints_violation(const constraint_list *self, const double *outputs);

/* One number that orders evaluations: those that meet the constraints by their loss, then the
 * others by their violation, then those that failed. */
double constraints_standing(const constraint_list *self, double loss, const double *outputs);
bool constraints_are_met_at(const constraint_list *self, double standing);

#endif
