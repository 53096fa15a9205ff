/* Time: reading it, waiting, and durations as people write them. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/text.h"

/* Seconds from an arbitrary start; never steps back. */
double clock_now(void);
void clock_sleep(double seconds);

/* "90s", "15m", "1h30m", "2d", "250ms", or SLURM's "MM:SS", "HH:MM:SS" and "D-HH[:MM[:SS]]". */
bool duration_parse(const char *text, double *seconds);
short_text duration_text(double seconds);

#endif
