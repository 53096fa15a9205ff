/* Dates in a column of times. */
#ifndef BAYES_FILTER_DATE_H
#define BAYES_FILTER_DATE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t seconds; /* since 1970 */
  double fraction;
} instant;

/* A day in `format`, as for strptime, or if that is NULL in a form that leaves no doubt. A time of
 * day may follow, with a fraction and a zone. No zone is UTC. */
bool date_read(const char *text, const char *format, instant *moment);

#endif
