#include "schedule/timeline.h"
#include "support/suite.h"

START_TEST(work_keeps_its_place_and_its_sum_as_the_spans_double) {
  timeline busy;
  timeline_create(&busy, 2);
  timeline_add(&busy, 0, 0.01, 0.005);
  timeline_add(&busy, 1, 3.5, 2);
  timeline_add(&busy, 0, 100.25, 0.125);
  const double *first = busy.seconds, *second = first + TIMELINE_SPANS;
  ck_assert(busy.span == 1 && busy.used == 101);
  ck_assert_double_eq_tol(first[0], 0.005, 1e-12);
  ck_assert(first[100] == 0.125 && second[0] == 0 && second[1] == 0.5 && second[2] == 1 &&
            second[3] == 0.5);
  timeline_destroy(&busy);
}
END_TEST

RUN_TESTS(work_keeps_its_place_and_its_sum_as_the_spans_double)
