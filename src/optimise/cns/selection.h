/* From a batch's losses to how strongly each sample pulls on the distribution. */
#ifndef OPTIMISE_CNS_SELECTION_H
#define OPTIMISE_CNS_SELECTION_H

#include "numerics/ranking.h"

#include <stdbool.h>

typedef enum { UPDATE_RANK, UPDATE_RAW, UPDATE_BASELINE } update_rule;

/* A family's step is F^-1 times the sum of utility times score. By rank, the utilities sum to 0 and
 * the family sets the rate. Otherwise they are minus the rate times the loss over the count. */
typedef struct {
  update_rule rule;
  double rate;
  bool patient; /* whether to narrow slowly, which finds better basins and takes longer */
  bool has_old; /* whether samples may be from before the last updates */
  bool repels;  /* whether the worse samples push the full Gaussian's mean away */
  size_t count;
  ranked *order; /* best first */
  double *utilities;
  /* By rank alone. */
  double *weights;     /* the positive utilities, which sum to 1 */
  double mass;         /* the effective number of selected samples, but for ties */
  double *by_position; /* the utilities, best first */
} selection;

void selection_destroy(selection *self);
/* A sample that failed has an infinite loss.  */
void selection_weigh(selection *self, const double *losses, size_t count);

static inline bool selection_is_flat(const selection *self) {
  return self->order[0].loss == self->order[self->count - 1].loss;
}

#endif
