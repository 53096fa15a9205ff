#include "engine/history.h"
#include "support/jobs.h"
#include "support/suite.h"

START_TEST(rows_thin_evenly_and_end_with_the_latest_generation) {
  for (int limit = 4; limit <= 11; limit++) {
    test_job *source =
        test_job_open("system.name = 'walk'\n[dsml]\n[history]\nrows = %d\nfields = ['x']", limit);
    history kept;
    history_create(&kept, source->job);
    int wrong = 0;
    for (int64_t generation = 1; generation <= 700; generation++) {
      double x = -(double)generation;
      history_record(&kept, generation, 3 * (double)generation, 0, &(outcome){0}, &x);
      const int64_t *generations = (const int64_t *)kept.columns[0].rows;
      const double *states = (const double *)kept.columns[kept.count - 1].rows;
      wrong += kept.rows > limit || kept.rows < (generation <= limit ? generation : limit / 2);
      for (int64_t row = 0; row < kept.rows; row++) {
        int64_t expected = row + 1 < kept.rows ? (row + 1) * kept.spacing : generation;
        wrong += generations[row] != expected || states[row] != -(double)expected;
      }
      wrong += generation - (kept.rows - 1) * kept.spacing > kept.spacing;
    }
    ck_assert_int_eq(wrong, 0);
    history_destroy(&kept);
    test_job_close(source);
  }
}
END_TEST

RUN_TESTS(rows_thin_evenly_and_end_with_the_latest_generation)
