/* A run's folder across starts that end without warning, and with parts of it removed. */
#include "base/text.h"
#include "format/folder.h"
#include "store/run_folder.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

enum { MUTANTS = 5 };

#define JOB                                                                                        \
  "system.name = 'walk'\nrun.evaluations = true\n[dsml]\nselection = 'present'\nmutants = 5"

static error err;
#define TEMPLATE "/tmp/dsml-test-XXXXXX"
static char folder[sizeof TEMPLATE];

typedef struct {
  test_job *opened;
  run run;
  run_folder kept;
  int evaluations;
} start;

static void save(start *self) {
  rank_usage usage = {1, .busy_seconds = &(double){0}, .cost = &(int64_t){0}};
  ck_assert_msg(run_folder_save(&self->kept, 0, &usage, &err), "%s", err.message);
}

static void begin(start *self) {
  *self = (start){test_job_open(JOB)};
  run_create(&self->run, self->opened->job);
  ck_assert_msg(run_folder_open(&self->kept, &self->run, folder, "", &err) &&
                    run_folder_begin(&self->kept, &err),
                "%s", err.message);
  save(self);
}

/* As a kill would, it saves nothing. */
static void end(start *self) {
  run_folder_close(&self->kept);
  run_destroy(&self->run);
  test_job_close(self->opened);
}

static void evaluate(start *self, size_t row) {
  scheduled_round source = {self->run.pending.round, .system = self->opened->job->system};
  piece work = {&source, 0, {row, 1, 0, 1}};
  trial part = piece_trial(&work);
  recorder found = {.wanted.timed = true};
  ck_assert(trial_record(&part, source.system, &found, &err));
  ck_assert(recording_take(&self->kept.recording, (finished_piece){&work, "host", 1, &found.found},
                           &err));
  recorder_destroy(&found);
  self->evaluations++;
}

/* Runs what the journal lacks of the round's first `rows`, and ends the round if that is all. */
static void run_rows(start *self, size_t rows) {
  const round_part *missing;
  size_t count;
  ck_assert(run_goes_on(&self->run) && run_ask(&self->run, &err));
  ck_assert(recording_recall(&self->kept.recording, &missing, &count, &err));
  for (size_t row = missing ? missing->part.row : 0; count && row < rows; row++)
    evaluate(self, row);
  ck_assert(rows < MUTANTS || run_tell(&self->run, 0, &err));
}

/* Negative if rows are known to be lost. */
static int rows_listed(void) {
  stored_run source;
  archive table = {0};
  bool lacks_rows = false;
  ck_assert(stored_run_open(&source, folder, &err) &&
            evaluations_read(&source, &table, &lacks_rows, &err));
  int rows = (int)table_rows(&table);
  archive_destroy(&table);
  stored_run_close(&source);
  return lacks_rows ? -rows : rows;
}

static void remove_part(const char *name) {
  char *path = path_join(folder, name);
  tree_remove(path);
  free(path);
}

/* Leaves whole rounds saved, and then three evaluations that are listed in HDF5 and one that only
 * the journal has. */
static void first_start(int rounds) {
  memcpy(folder, TEMPLATE, sizeof folder);
  ck_assert(mkdtemp(folder));
  start first;
  begin(&first);
  for (int round = 0; round < rounds; round++) {
    run_rows(&first, MUTANTS);
    save(&first);
  }
  run_rows(&first, 3);
  save(&first);
  evaluate(&first, 3);
  end(&first);
  ck_assert_int_eq(rows_listed(), rounds * MUTANTS + 4);
}

/* Ends the round that was under way. */
static void next_start(int evaluations, int rows) {
  start next;
  begin(&next);
  run_rows(&next, MUTANTS);
  save(&next);
  ck_assert_int_eq(next.evaluations, evaluations);
  ck_assert_int_eq(rows_listed(), rows);
  const char *warnings = next.opened->job->options.warnings;
  ck_assert_int_eq(warnings && strstr(warnings, ROWS_ARE_LOST), rows < 0);
  end(&next);
}

START_TEST(finished_work_is_not_done_again) {
  first_start(3);
  next_start(1, 4 * MUTANTS);
  tree_remove(folder);
}
END_TEST

START_TEST(work_whose_journal_is_gone_is_done_again_and_listed_once) {
  first_start(3);
  remove_part(JOURNAL_FOLDER);
  next_start(MUTANTS, 4 * MUTANTS);
  tree_remove(folder);
}
END_TEST

START_TEST(evaluations_that_the_journal_still_has_are_listed_again) {
  first_start(1);
  remove_part(EVALUATIONS_FOLDER);
  next_start(1, 2 * MUTANTS);
  tree_remove(folder);
}
END_TEST

START_TEST(evaluations_that_are_gone_are_missed_from_then_on) {
  first_start(3);
  remove_part(EVALUATIONS_FOLDER);
  ck_assert_int_eq(rows_listed(), -(MUTANTS + 4));
  next_start(1, -2 * MUTANTS);
  next_start(MUTANTS, -3 * MUTANTS);
  tree_remove(folder);
}
END_TEST

RUN_TESTS(finished_work_is_not_done_again, work_whose_journal_is_gone_is_done_again_and_listed_once,
          evaluations_that_the_journal_still_has_are_listed_again,
          evaluations_that_are_gone_are_missed_from_then_on)
