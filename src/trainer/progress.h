/* What the console says of a start, from its first line to its last. */
#ifndef TRAINER_PROGRESS_H
#define TRAINER_PROGRESS_H

#include "trainer/members.h"

/* Once the first run is open. */
void progress_announce(const members *all);
/* `first_fraction` of the budget was spent before this start, which may last `allowed` seconds
 * more. */
void progress_show(const members *all, double now, double first_fraction, double allowed);
/* Between rounds: the exceptions that lines have been lost to, once for each type. */
void progress_show_tracebacks(member *item);
void progress_conclude(const members *all);

#endif
