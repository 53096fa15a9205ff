#include "base/memory.h"
#include "bayes/filter/date.h"
#include "bayes/filter/flow.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  double mean, log_spread;
} gaussian;

/* With q = x^2 exp(-2m + 2s^2), dm/dt = s^2 (q - 1) and d log s/dt = -s^2 q. */
static gaussian exact_flow(gaussian at, double x, double time) {
  const int steps = 100000;
  for (int i = 0; i < steps; i++) {
    double variance = exp(2 * at.log_spread), q = x * x * exp(2 * variance - 2 * at.mean);
    at.mean += time / steps * variance * (q - 1);
    at.log_spread -= time / steps * variance * q;
  }
  return at;
}

static gaussian sampled_flow(gaussian from, double x, double time, int steps, size_t samples,
                             bool as_published) {
  double values[] = {from.mean, exp(from.log_spread), 0};
  double *losses = allocate(samples, sizeof(double));
  belief moving = belief_view(values, 1);
  design at;
  design_create(&at, 1, samples);
  for (int step = 0; step < steps; step++) {
    (as_published ? design_draw_independent : design_draw)(&at, (uint64_t)step);
    design_place(&at, moving, losses);
    for (size_t s = 0; s < samples; s++)
      losses[s] += x * x * exp(-2 * losses[s]) / 2;
    if (as_published)
      flow_step_as_published(moving, &at, losses, time / steps);
    else
      ck_assert(flow_step(moving, &at, losses, time / steps, 2) == time / steps);
  }
  design_destroy(&at);
  free(losses);
  return (gaussian){values[0], log(values[1])};
}

START_TEST(both_updates_tend_to_the_exact_flow) {
  static const double observed[] = {0, 0.3, 1.6, -5};
  const gaussian prior = {0.5, -1};
  for (size_t i = 0; i < 2 * COUNT_OF(observed); i++) {
    gaussian exact = exact_flow(prior, observed[i / 2], 1);
    gaussian found = sampled_flow(prior, observed[i / 2], 1, 200, 4000, i % 2);
    ck_assert_double_eq_tol(found.mean, exact.mean, 0.005);
    ck_assert_double_eq_tol(found.log_spread, exact.log_spread, 0.01);
  }
}
END_TEST

START_TEST(a_quadratic_loss_gives_the_closed_form_in_steps_of_any_size) {
  const double curvature = 1e6, centre = 3, offset = 1000;
  double values[] = {1, 2, 0}, losses[8];
  belief moving = belief_view(values, 1);
  design at;
  design_create(&at, 1, COUNT_OF(losses));
  uint64_t steps = 0;
  double left = 1;
  while (left > 0) {
    design_draw(&at, steps++);
    design_place(&at, moving, losses);
    for (size_t s = 0; s < COUNT_OF(losses); s++)
      losses[s] = offset + curvature * pow(losses[s] - centre, 2) / 2;
    left -= flow_step(moving, &at, losses, left, 2);
  }
  design_destroy(&at);
  double variance = 1 / (0.25 + curvature);
  ck_assert_uint_lt(steps, 30);
  ck_assert_double_eq_tol(belief_covariance(moving, 0, 0) / variance, 1, 1e-8);
  ck_assert_double_eq_tol(values[0], centre + variance * 0.25 * (1 - centre), 1e-10);
  ck_assert_double_eq_tol(*moving.evidence,
                          -offset - log(1 + 4 * curvature) / 2 - 2 / (4 + 1 / curvature), 1e-8);
}
END_TEST

START_TEST(dates_are_unambiguous_or_refused) {
  static const char *const noon[] = {"2024-02-29 12:00",         "2024-02-29 12:00 PM",
                                     "2024/02/29 12:00",         "29.2.2024 12:00",
                                     "2024-02-29T12:00:00Z",     "2024-02-29T13:30:00.0+01:30",
                                     "2024-02-29 07:00:00 -0500"};
  static const char *const others[] = {
      "2023-02-29",    "01/02/2024",          "01-02-03", "01.02.03", "1.5",
      "2024-02-29 12", "2024-02-29 13:00 PM", "2024",     ""};
  instant moment;
  for (size_t i = 0; i < COUNT_OF(noon); i++)
    ck_assert_msg(date_read(noon[i], NULL, &moment) && moment.seconds == 1709208000, "%s", noon[i]);
  for (size_t i = 0; i < COUNT_OF(others); i++)
    ck_assert_msg(!date_read(others[i], NULL, &moment), "%s", others[i]);
  ck_assert(date_read("1970-01-02 00:00:01,25", NULL, &moment));
  ck_assert(moment.seconds == 86401 && moment.fraction == 0.25);
}
END_TEST

RUN_TESTS(both_updates_tend_to_the_exact_flow,
          a_quadratic_loss_gives_the_closed_form_in_steps_of_any_size,
          dates_are_unambiguous_or_refused)
