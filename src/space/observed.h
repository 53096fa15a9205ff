/* The data that a simulator's numbers are compared with: posterior.observed. */
#ifndef SPACE_OBSERVED_H
#define SPACE_OBSERVED_H

#include "base/options.h"

#define OBSERVED_KEY "posterior.observed"

/* A list, nested or not, or all cells of a CSV file, row by row. One that is missing is NAN. The
 * caller frees them. Without the key, or with a bad value, which is left in the job, there are
 * none.
 */
double *observed_read(options *job, size_t *count);

#endif
