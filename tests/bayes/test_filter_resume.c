#include "support/jobs.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 11 };

static test_job *open_with(const char *rows) {
  char path[] = "/tmp/dsml-data-XXXXXX";
  int file = mkstemp(path);
  ck_assert_int_ge(file, 0);
  dprintf(file, "t,w\n%s", rows);
  close(file);
  test_job *opened = test_job_open("[system]\nname = 'wiener'\n[inference]\ndata = '%s'", path);
  unlink(path);
  return opened;
}

static void run_rounds(const job *task, uint64_t from, uint64_t to) {
  for (uint64_t key = from; key < to; key++) {
    trial_round round;
    error err;
    ck_assert(task->algorithm->ask(task->search, key, &round, &err));
    ck_assert(trial_run(round.trials, task->system, &err));
    task->algorithm->tell(task->search, key, &round, &(outcome){0});
  }
}

static bool hand_over(const job *from, const job *to, error *err) {
  archive store = {0};
  from->algorithm->bind(from->search, &store, NULL);
  store.loading = true;
  to->algorithm->bind(to->search, &store, from->algorithm->answer(from->search));
  bool ok = archive_check(&store, err);
  archive_destroy(&store);
  return ok;
}

START_TEST(resuming_after_any_round_gives_the_same_bits) {
  const char *rows = "0,0\n1,2\n2,\n4,-30\n5,-29\n";
  test_job *whole = open_with(rows);
  run_rounds(whole->job, 0, ROUNDS);
  for (uint64_t stop = 0; stop < ROUNDS; stop++) {
    test_job *before = open_with(rows), *after = open_with(rows);
    error err;
    run_rounds(before->job, 0, stop);
    ck_assert(hand_over(before->job, after->job, &err));
    run_rounds(after->job, stop, ROUNDS);
    archive expected = {0}, found = {0};
    whole->job->algorithm->bind(whole->job->search, &expected, NULL);
    after->job->algorithm->bind(after->job->search, &found, NULL);
    ck_assert_uint_eq(found.count, expected.count);
    for (size_t i = 0; i < found.count; i++) {
      const array *part = &expected.arrays[i];
      ck_assert_mem_eq(found.arrays[i].data, part->data,
                       shape_count(part->rank, part->shape) * type_size(part->type));
    }
    archive_destroy(&expected);
    archive_destroy(&found);
    test_job_close(before);
    test_job_close(after);
  }
  test_job_close(whole);
}
END_TEST

START_TEST(a_row_may_change_only_until_its_flow_begins) {
  for (uint64_t rounds = 0; rounds < 2; rounds++) {
    test_job *before = open_with("0,0\n1,2\n"), *after = open_with("0,0\n1,3\n");
    error err;
    run_rounds(before->job, 0, rounds);
    ck_assert(hand_over(before->job, after->job, &err) == !rounds);
    ck_assert(!rounds || strstr(err.message, ":3: this row has 3 where the run took up 2"));
    test_job_close(before);
    test_job_close(after);
  }
}
END_TEST

RUN_TESTS(resuming_after_any_round_gives_the_same_bits, a_row_may_change_only_until_its_flow_begins)
