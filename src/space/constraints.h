/* The job's [constraints]: limits on a score's further outputs. */
#ifndef SPACE_CONSTRAINTS_H
#define SPACE_CONSTRAINTS_H

#include "base/options.h"

enum { MOST_CONSTRAINED = 1000 };

/* One side of an output's range. */
typedef struct {
  size_t output;
  double sign;  /* 1 for an upper bound, -1 for a lower */
  double bound; /* the limit, and the tolerance beyond it */
  double limit;
  bool is_equality, has_own_tolerance;
} constraint;

/* Zeroed, there are none. */
typedef struct {
  /* The outputs that a search is told: any objectives, and then the others that are constrained.
   * The options own their names. */
  const char **outputs;
  size_t output_count;
  constraint *items;
  size_t count;
  double *scales; /* of the outputs, as the search has measured them; 0 until it has */
} constraint_list;

/* Bad values are left in the job. */
void constraints_read(constraint_list *self, options *job);
void constraints_destroy(constraint_list *self);
/* Whether an output is among those that a search is told. */
bool constraints_tell(const constraint_list *self, const char *name);
/* It also moves the bounds of an equality whose tolerance the job does not give. */
void constraints_set_scale(const constraint_list *self, size_t output, double scale);

/* Below, `outputs` has a value for each name. The excess is at most 0 where a constraint is met. */
static inline double constraint_excess(const constraint *self, const double *outputs) {
  return self->sign * (outputs[self->output] - self->bound);
}

/* The sum of the excesses above 0, each as a fraction of its output's scale. It is infinite
 * if an output is NaN. */
double constraints_violation(const constraint_list *self, const double *outputs);

/* One number that orders evaluations: those that meet the constraints by their loss, then the
 * others by their violation, then those that failed. */
double constraints_standing(const constraint_list *self, double loss, const double *outputs);
bool constraints_are_met_at(const constraint_list *self, double standing);

#endif
