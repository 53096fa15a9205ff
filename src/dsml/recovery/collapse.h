/* A line can also die with a finite score. It has collapsed if a generation's best has lost half of
 * the run's gain, in a drop from the latest generations that is far beyond their usual change. */
#ifndef DSML_RECOVERY_COLLAPSE_H
#define DSML_RECOVERY_COLLAPSE_H

#include "dsml/settings.h"

/* Zeroed, it is ready. Marks are signed so that higher is better. */
typedef struct {
  int64_t count;             /* of the sound generations */
  int64_t borne_until;       /* a count */
  double last, change;       /* the latest one's mark, and the mean size of a change in it */
  double peak, earlier_peak; /* in this block of generations, and in the one before */
} collapse;

void collapse_bind(collapse *self, archive *store);
/* After a generation with a finite mark. `halfway` is the mark that has half of the gain. */
bool collapse_observe(collapse *self, double mark, double halfway);
/* The line goes on from a state with this mark. */
void collapse_restart(collapse *self, double mark);
/* No ancestor escapes the drop, so it is the system's own, and drops are borne until the run is
 * twice as long. */
void collapse_accept(collapse *self, double mark);

#endif
