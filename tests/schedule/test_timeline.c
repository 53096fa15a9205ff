#include "schedule/timeline.h"
#include "support/suite.h"

START_TEST(work_keeps_its_place_and_its_sum_as_the_spans_double) {
  timeline busy;
  timeline_create(&busy, 2);
  timeline_add(&busy, 0, 0.01, 0.005);
  timeline_add(&busy, 1, 3.5, 2);
  timeline_add(&busy, 0, 100.25, 0.125);
  const double(*at)[2] = (const double(*)[2])busy.seconds;
  ck_assert(busy.span == 1 && busy.used == 101);
  ck_assert_double_eq_tol(at[0][0], 0.005, 1e-12);
  ck_assert(at[100][0] == 0.125 && at[0][1] == 0 && at[1][1] == 0.5 && at[2][1] == 1 &&
            at[3][1] == 0.5);
  timeline_destroy(&busy);
}
END_TEST

RUN_TESTS(work_keeps_its_place_and_its_sum_as_the_spans_double)
