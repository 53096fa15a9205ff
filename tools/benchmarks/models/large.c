/* A large state with about the least work that a step can do on all of it: one pass in the step
 * and one in the score. It reports the time spent in its own code. */
#include <dsml/system.h>
#include <time.h>

static double own_seconds; /* measures the run, and has no part in its results */

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

enum { FLOATS = 1000000, PATTERN = 1000 };

static int setup(dsml_setup *host) {
  host->field(host, "weights", DSML_F32, 1, (size_t[]){FLOATS}, "");
  return DSML_OK;
}

static int step(dsml_call *call) {
  const double *xi = call->normals(call, PATTERN);
  double began = now();
  float *weights = call->fields[0];
  for (size_t first = 0; first < FLOATS; first += PATTERN)
    for (size_t i = 0; i < PATTERN; i++)
      weights[first + i] = 0.99F * weights[first + i] + (float)xi[i];
  own_seconds += now() - began;
  return DSML_OK;
}

static int score(dsml_call *call) {
  double began = now(), sum = 0;
  const float *weights = call->fields[0];
  for (size_t i = 0; i < FLOATS; i++)
    sum += weights[i];
  *call->score = sum;
  own_seconds += now() - began;
  return DSML_OK;
}

static int report(dsml_call *call) {
  call->metric(call, "own_seconds", own_seconds);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "large",
                                                .setup = setup,
                                                .step = step,
                                                .score = score,
                                                .report = report};
