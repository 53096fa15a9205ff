/* Whether a search that has ended without noise is at a minimum, or has only stalled. */
#ifndef OPTIMISE_ISOTROPIC_MINIMUM_TEST_H
#define OPTIMISE_ISOTROPIC_MINIMUM_TEST_H

#include "base/archive.h"

#include <stdbool.h>

typedef enum {
  UNTESTED,
  TESTING,
  FOUND_MINIMUM,
  FOUND_GAIN,
  FOUND_PLATEAU,
  STALLED_AT_KINK,
  STALLED_BY_FAILURES,
  STALLED_BY_ROUNDING
} minimum_verdict;

/* Sums over the pairs at one scale. Each probe is compared with the centre, with its mirror image,
 * and with a probe in another direction. */
typedef struct {
  int64_t pairs, ties, failures, gains;
  double rise, mirrored, unrelated;
} mirrored_rung;

/* Zeroed, it is UNTESTED. */
typedef struct {
  int64_t verdict;
  double scale;            /* of the next probes */
  double resolution, near; /* see minimum_test_begin */
  double gain_scale, gain; /* of the best probe; 0 if none has beaten the centre */
  double last_rise, least_rise;
  int64_t linear_rungs, is_kinked, has_failures, has_ties;
  mirrored_rung rung;
} minimum_test;

/* `finest` is the least spread that the tolerance and the values' precision allow, and `size` how
 * large a value is, or may have to go. */
minimum_test minimum_test_begin(double finest, double size, size_t dimension);
void minimum_test_bind(minimum_test *self, archive *store);
/* Takes the losses of probes at `scale`, of which each odd one mirrors the one before. */
void minimum_test_take(minimum_test *self, double centre, const double *losses, size_t count);
/* After a generation's probes, goes on to the next scale or to a verdict if they are enough. */
void minimum_test_advance(minimum_test *self, double centre);
/* What stalled the search, and what to do about it; NULL if the verdict is no stall. */
const char *minimum_test_stall(const minimum_test *self);

#endif
