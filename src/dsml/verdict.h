/* Who has won a race between the timescales in use and a challenger. */
#ifndef DSML_VERDICT_H
#define DSML_VERDICT_H

#include "dsml/race.h"

enum { UNDECIDED = -1, HOLDER, CHALLENGER, CHALLENGE_ARMS };

typedef struct {
  /* The part of a usual race in which the challenger cannot lose. It varies, so that clear losers
   * mostly cost little, and slow starters sometimes get their chance. */
  double grace;
  /* The mean drop of the run's mark from one race to the next: the noise of a plateau. */
  double usual_fall;
  int64_t lag; /* steps for which the reward was seen not to tell mutants apart; 0 if none */
} race_terms;

/* After a lap. */
int race_verdict(const race *track, const race_terms *terms);
/* Where the reward lags, the arm whose parent takes more steps in the same time leads by collecting
 * sooner what both have earned. This is how far to look ahead before believing that `leader` has
 * won; 0 if it is not that arm. */
int64_t steps_to_look_ahead(const race *track, const race_terms *terms, int leader);
/* After that look. */
int verdict_ahead(const race *track);
bool holder_rose(const race *track);

#endif
