/* Dates in a column of times. */
#ifndef INFERENCE_DATE_H
#define INFERENCE_DATE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t seconds; /* since 1970 */
  double fraction;
} instant;

/* 2024-03-31, 2024/03/31 or 31.03.2024, then perhaps 12:00, :00, .25 and Z or +01:00. No zone is
 * UTC. */
bool date_read(const char *text, instant *moment);

#endif
