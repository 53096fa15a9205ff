/* Records, and answering a round from them. */
#include "engine/run.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

static const char *const jobs[] = {
    "system.name = 'walk'\n[dsml]\ntuner = 'off'\nmutants = 7\nmu = 2\ntau = 20",
    "system.name = 'ou'\nrun.evaluations = true\n[cns]\nfield = 'z'\nsamples = 9\nrollouts = "
    "4\nsteps = 3"};

typedef struct {
  test_job *opened;
  run run;
} subject;

static void subject_open(subject *self, const char *text, int seed) {
  self->opened = test_job_open("seed = %d\n%s", seed, text);
  run_create(&self->run, self->opened->job);
  error err;
  ck_assert(run_goes_on(&self->run) && run_ask(&self->run, &err));
}

static void subject_close(subject *self) {
  run_destroy(&self->run);
  test_job_close(self->opened);
}

static trial *trial_of(subject *self) {
  return self->run.pending.round.trials;
}

/* Adds its record to `journal`. */
static void run_part(subject *self, rectangle part, byte_writer *journal) {
  const job *source = self->opened->job;
  trial view = trial_part(trial_of(self), source->system, part);
  recorder found = {.wanted.timed = source->keeps_evaluations};
  byte_writer entry = {0};
  error err;
  ck_assert(trial_record(&view, source->system, &found, &err));
  pending_record(&self->run.pending, (round_part){0, part}, &found.found, 1.5, "node", &entry);
  bytes_append(journal, entry.data, entry.size);
  free(entry.data);
  recorder_destroy(&found);
}

static rectangle all_of(subject *self) {
  return (rectangle){0, trial_of(self)->rows, 0, trial_of(self)->columns};
}

static size_t recall_all(subject *self, const char *bytes, size_t size) {
  size_t recalled = 0;
  byte_reader reader = {bytes, size};
  for (record found; record_next(&reader, &found);)
    recalled += pending_recall(&self->run.pending, &found) != NO_SLOT;
  return recalled;
}

static rectangle random_part(rectangle all, pcg32 *stream) {
  size_t row = pcg_next(stream) % all.rows, column = pcg_next(stream) % all.columns;
  return (rectangle){row, 1 + pcg_next(stream) % (all.rows - row), column,
                     1 + pcg_next(stream) % (all.columns - column)};
}

static void count_cells(int *counts, rectangle all, rectangle part) {
  for (size_t column = part.column; column < part.column + part.columns; column++)
    for (size_t row = part.row; row < part.row + part.rows; row++)
      counts[column * all.rows + row]++;
}

START_TEST(what_is_recalled_and_what_is_missing_make_up_the_round) {
  pcg32 stream = pcg_from_key(1);
  for (int attempt = 0; attempt < 200; attempt++) {
    subject first, second;
    subject_open(&first, jobs[attempt % 2], attempt);
    subject_open(&second, jobs[attempt % 2], attempt);
    rectangle all = all_of(&first);
    size_t cells = all.rows * all.columns, pieces = pcg_next(&stream) % 6, count, wrong = 0;
    int *recorded = allocate(2 * cells, sizeof(int)), *rerun = recorded + cells;
    byte_writer journal = {0}, unused = {0};
    for (size_t i = 0; i < pieces; i++) {
      rectangle part = random_part(all, &stream);
      run_part(&first, part, &journal);
      count_cells(recorded, all, part);
    }
    ck_assert_uint_eq(recall_all(&second, journal.data, journal.size), pieces);
    const round_part *missing = pending_missing(&second.run.pending, &count);
    for (size_t i = 0; i < count; i++) {
      run_part(&second, missing[i].part, &unused);
      count_cells(rerun, all, missing[i].part);
    }
    for (size_t cell = 0; cell < cells; cell++)
      wrong += rerun[cell] != !recorded[cell];
    ck_assert_uint_eq(wrong, 0);

    run_part(&first, all, &unused);
    ck_assert_mem_eq(trial_of(&first)->sums, trial_of(&second)->sums, cells * sizeof(double));
    if (trial_of(&first)->candidates)
      ck_assert_mem_eq(trial_of(&first)->candidates, trial_of(&second)->candidates,
                       all.rows * first.opened->job->system->state_bytes);
    free(journal.data);
    free(unused.data);
    free(recorded);
    subject_close(&first);
    subject_close(&second);
  }
}
END_TEST

START_TEST(a_record_of_other_inputs_is_never_taken) {
  for (size_t i = 0; i < COUNT_OF(jobs); i++) {
    subject first, other_seed, other_start;
    subject_open(&first, jobs[i], 1);
    subject_open(&other_seed, jobs[i], 2);
    subject_open(&other_start, jobs[i], 1);
    *(char *)trial_of(&other_start)->start ^= 1;
    byte_writer journal = {0};
    run_part(&first, all_of(&first), &journal);
    ck_assert_uint_eq(recall_all(&other_seed, journal.data, journal.size), 0);
    ck_assert_uint_eq(recall_all(&other_start, journal.data, journal.size), 0);
    ck_assert_uint_eq(recall_all(&first, journal.data, journal.size), 1);
    free(journal.data);
    subject_close(&first);
    subject_close(&other_seed);
    subject_close(&other_start);
  }
}
END_TEST

/* A bit per row whose record is found. The copy lets a sanitizer see any read past the end. */
static unsigned rows_found(const char *bytes, size_t size) {
  char *exact = memcpy(reallocate(NULL, size, 1), bytes, size);
  byte_reader reader = {exact, size};
  unsigned rows = 0;
  for (record found; record_next(&reader, &found);)
    rows |= 1U << found.heading->row;
  free(exact);
  return rows;
}

START_TEST(a_cut_at_any_byte_or_a_flip_of_any_bit_loses_that_record_alone) {
  for (size_t i = 0; i < COUNT_OF(jobs); i++) {
    subject only;
    subject_open(&only, jobs[i], 1);
    byte_writer journal = {0};
    for (size_t row = 0; row < 3; row++)
      run_part(&only, (rectangle){row, 1, 0, 2}, &journal);
    size_t each = journal.size / 3, wrong = 0;
    ck_assert(journal.data && each);
    for (size_t size = 0; size <= journal.size; size++)
      wrong += rows_found(journal.data, size) != (1U << size / each) - 1;
    for (size_t bit = 0; bit < 8 * journal.size; bit++) {
      unsigned char *byte = (unsigned char *)journal.data + bit / 8;
      *byte ^= 1U << bit % 8;
      wrong += rows_found(journal.data, journal.size) != (7U & ~(1U << bit / 8 / each));
      *byte ^= 1U << bit % 8;
    }
    ck_assert_uint_eq(wrong, 0);
    free(journal.data);
    subject_close(&only);
  }
}
END_TEST

RUN_TESTS(what_is_recalled_and_what_is_missing_make_up_the_round,
          a_record_of_other_inputs_is_never_taken,
          a_cut_at_any_byte_or_a_flip_of_any_bit_loses_that_record_alone)
