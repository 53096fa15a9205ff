/* Rounds on real workers, and loans. */
#include "dispatch/protocol.h"
#include "engine/step.h"
#include "model/guard.h"
#include "model/load.h"
#include "support/jobs.h"
#include "support/ranks.h"
#include "support/suite.h"
#include "transport/messages.h"

#include <stdlib.h>

#define MUTANTS "system.name = 'ou'\n[dsml]\ntuner = 'off'\nmutants = 40\ntau = 3"
#define SAMPLES(dimension)                                                                         \
  "system.name = 'sphere'\nsystem.dimension = " #dimension                                         \
  "\n[cns]\nmean = 3\nfamily = 'diagonal'\nsamples = 40"

static void ignore_call(void *context, const call_state *call) {}

static void fail_on_doubt(void *owner, const char *text) {
  ck_abort_msg("%s", text);
}

static bool always(void *owner) {
  return true;
}

typedef struct {
  test_job *opened;
  run run;
  stepper steps;
  scheduled_round scheduled;
} subject;

static void subject_open(subject *self, const char *text) {
  error err;
  *self = (subject){test_job_open("%s", text), .steps = {&self->run, NULL, always}};
  job *task = self->opened->job;
  run_create(&self->run, task);
  self->scheduled =
      (scheduled_round){.system = task->system,
                        .spec = spec_of(&task->options, task->output, task->system),
                        .fingerprint = simulator_fingerprint(task->system, &task->options, &err),
                        .always_share = true};
}

static void subject_close(subject *self) {
  free(self->scheduled.spec.bytes);
  free(self->scheduled.fingerprint);
  run_destroy(&self->run);
  test_job_close(self->opened);
}

static void assert_as_alone(const subject *self, const char *text, int64_t rounds) {
  subject alone;
  subject_open(&alone, text);
  const job *ours = self->run.job, *theirs = alone.run.job;
  const trial_round *round = &alone.run.pending.round;
  error err;
  while (run_step(&alone.steps, 0, &err) == STEP_ASKED && alone.run.progress.rounds < rounds)
    for (size_t i = 0; i < round->count; i++)
      ck_assert(trial_run(&round->trials[i], theirs->system, &err));
  ck_assert_int_eq(self->run.progress.rounds, rounds);
  ck_assert_double_eq(self->run.progress.score, alone.run.progress.score);
  ck_assert(memcmp(ours->algorithm->answer(ours->search), theirs->algorithm->answer(theirs->search),
                   ours->system->state_bytes) == 0);
  subject_close(&alone);
}

/* Rank 0 takes no piece, so every score has been to a worker and back. False if a piece fails. */
static bool share_rounds(subject *self, dispatcher *ranks, int64_t count, piece_report *last) {
  ranks->doubt = fail_on_doubt;
  guard_start(ignore_call, NULL);
  *last = (piece_report){0};
  while (!last->failed && run_step(&self->steps, 0, &last->error) == STEP_ASKED &&
         self->run.progress.rounds < count) {
    self->scheduled.round = self->run.pending.round;
    self->scheduled.cost = self->run.pending.cost;
    policy_submit(&ranks->policy, &self->scheduled, NULL, self->scheduled.round.count);
    for (last->ends_round = false; !last->failed && !last->ends_round;) {
      /* A worker that seemed slow would leave its pieces to rank 0. */
      for (int rank = 0; rank < ranks->workers.ranks; rank++)
        ranks->policy.ranks[rank].speed = (rank_speed){0};
      dispatcher_feed(ranks);
      if (!dispatcher_collect(ranks, last))
        messages_pause(0);
    }
  }
  guard_stop();
  return !last->failed;
}

static void check_sharing(const char *text, int rank_count, int mortal) {
  subject own;
  dispatcher ranks;
  piece_report last;
  test_ranks_start(&ranks, rank_count, mortal);
  subject_open(&own, text);
  ck_assert_msg(share_rounds(&own, &ranks, 4, &last), "%s", last.error.message);
  assert_as_alone(&own, text, 4);
  ck_assert_int_eq(ranks.policy.usage.lost_ranks, mortal > 0);
  test_ranks_end(&ranks, STATUS_OK);
  subject_close(&own);
}

START_TEST(workers_give_the_bits_of_one_process) {
  check_sharing(MUTANTS, 3, 0);
}
END_TEST

START_TEST(large_parts_travel_apart) {
  check_sharing(SAMPLES(2500), 14, 0);
}
END_TEST

#define CLOUD "parallel = 63\nsystem.name = 'sphere'\nsystem.dimension = 10001\n[cns]\nmean = 3"

static double bytes_for_rounds(int64_t rounds) {
  subject own;
  dispatcher ranks;
  piece_report last;
  test_ranks_start(&ranks, 3, 0);
  subject_open(&own, CLOUD);
  ck_assert_msg(share_rounds(&own, &ranks, rounds, &last), "%s", last.error.message);
  assert_as_alone(&own, CLOUD, rounds);
  double sent = (double)test_ranks_bytes_sent();
  test_ranks_end(&ranks, STATUS_OK);
  subject_close(&own);
  return sent;
}

START_TEST(a_cloud_travels_once_and_then_only_its_moves) {
  ck_assert_double_lt((bytes_for_rounds(12) - bytes_for_rounds(2)) / (10 * 63), 1000);
  check_sharing(CLOUD "\nsigma = 0.01", 14, 1);
}
END_TEST

/* Each round has another start, so a late message that was believed would show in a score. */
static void check_relays(const char *text, int tripping_tag, bool dies) {
  enum { ROWS = 12 };
  subject own;
  dispatcher ranks;
  test_ranks_start(&ranks, 15, 0);
  test_ranks_trip_relay(tripping_tag, dies);
  subject_open(&own, text);
  ranks.doubt = fail_on_doubt;
  guard_start(ignore_call, NULL);
  double *start = state_create(own.scheduled.system), sums[ROWS];
  trial work = {{.scores = 1, .row_field = ROW_NO_VALUES},
                ROWS,
                1,
                start,
                .lengths = &(int64_t){0},
                .sums = sums,
                .sums_stride = ROWS};
  own.scheduled.round = (trial_round){&work, 1};
  own.scheduled.cost = ROWS;
  size_t wrong = 0;
  for (int round = 1; round <= 12; round++) {
    *start = round;
    policy_submit(&ranks.policy, &own.scheduled, NULL, 1);
    for (piece_report last = {0}; !last.ends_round;) {
      ck_assert_msg(!last.failed, "%s", last.error.message);
      dispatcher_feed(&ranks);
      if (!dispatcher_collect(&ranks, &last))
        messages_pause(0);
    }
    for (size_t row = 0; row < ROWS; row++)
      wrong += sums[row] != round * round;
  }
  guard_stop();
  ck_assert_uint_eq(wrong, 0);
  ck_assert_int_le(ranks.policy.usage.lost_ranks, 1);
  test_ranks_end(&ranks, STATUS_OK);
  free(start);
  subject_close(&own);
}

START_TEST(a_relay_that_dies_or_is_late_with_any_message_changes_no_score) {
  for (int dies = 0; dies < 2; dies++) {
    check_relays("run.hang_limit = '1s'\n" SAMPLES(3), TAG_REQUEST, dies);
    check_relays("run.hang_limit = '1s'\n" SAMPLES(3), TAG_REPLY, dies);
    check_relays("run.hang_limit = '1s'\n" SAMPLES(2500), TAG_PART, dies);
  }
}
END_TEST

START_TEST(a_dead_workers_pieces_go_to_the_others) {
  check_sharing(MUTANTS, 3, 1);
}
END_TEST

START_TEST(a_worker_that_sets_up_another_system_is_refused) {
  subject own, other;
  dispatcher ranks;
  piece_report last;
  test_ranks_start(&ranks, 2, 0);
  subject_open(&own, SAMPLES(3));
  subject_open(&other, SAMPLES(300));
  free(own.scheduled.spec.bytes);
  own.scheduled.spec = other.scheduled.spec;
  other.scheduled.spec.bytes = NULL;
  ck_assert(!share_rounds(&own, &ranks, 1, &last) && last.rank == 1);
  ck_assert_msg(strstr(last.error.message, "setup must do the same"), "%s", last.error.message);
  test_ranks_end(&ranks, STATUS_FAILED);
  subject_close(&own);
  subject_close(&other);
}
END_TEST

static bool interrupts_sixth_round(void *rounds, const simulator *system) {
  return ++*(int *)rounds == 6;
}

START_TEST(a_loan_comes_back_as_if_it_had_stayed_less_the_interrupted_round) {
  subject own;
  subject_open(&own, MUTANTS);
  byte_writer loan = {0}, reply = {0};
  char *fingerprint;
  loan_write(&own.run, (loan_terms){INFINITY, INFINITY}, &loan);
  loan_run((byte_reader){loan.data, loan.size}, interrupts_sixth_round, &(int){0}, &reply,
           &fingerprint);
  ck_assert_str_eq(fingerprint, own.scheduled.fingerprint);
  byte_reader state = {reply.data, reply.size};
  const loan_result *result = bytes_take(&state, 1, sizeof *result);
  error err;
  ck_assert(!result->has_failed && loan_take_back(&own.run, state, &err));
  ck_assert_int_eq(own.run.progress.cost, result->cost);
  assert_as_alone(&own, MUTANTS, 5);
  free(loan.data);
  free(reply.data);
  free(fingerprint);
  subject_close(&own);
}
END_TEST

RUN_TESTS(a_cloud_travels_once_and_then_only_its_moves, workers_give_the_bits_of_one_process,
          large_parts_travel_apart, a_relay_that_dies_or_is_late_with_any_message_changes_no_score,
          a_dead_workers_pieces_go_to_the_others, a_worker_that_sets_up_another_system_is_refused,
          a_loan_comes_back_as_if_it_had_stayed_less_the_interrupted_round)
