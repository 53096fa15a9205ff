/* Jobs run within the test's own process, with no folder and no ranks. */
#ifndef SUPPORT_JOBS_H
#define SUPPORT_JOBS_H

#include "engine/job.h"

typedef struct {
  setting_list given;
  job *job;
  uint64_t rounds;
  int64_t cost;
} test_job;

/* From TOML, formatted as by printf. The test fails if the job is bad. */
test_job *test_job_open(const char *format, ...) PRINTF_LIKE(1);
void test_job_close(test_job *self);
/* Runs rounds until one ends a generation. */
outcome test_job_generation(test_job *self);
/* A field of the answer, which must hold doubles. */
const double *test_job_field(const test_job *self, const char *name);

#endif
