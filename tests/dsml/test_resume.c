/* Every tuner and selection can stop after any round. */
#include "base/pcg.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <string.h>

static const char *const variants[] = {
    "tuner = 'auto'",
    "tuner = 'auto'\nfutures = 'independent'",
    "tune_mutants = true",
    "tuner = 'rdsa'",
    "tuner = 'off'",
    "selection = 'present'",
    "selection = 'fixed'",
    "selection = 'none'",
    "selection = 'replicator'\nlineage_rows = 7",
    "[parameters]\nz = {lower = 0, upper = 1, start = 0.1}\ny = {choices = [0, 1, 2]}",
    "tuner = 'race'\n[parameters]\nz = {kind = 'integer', lower = 1, upper = 9}",
    "selection = 'replicator'\n[parameters]\nz = {kind = 'log', start = 1}"};

static test_job *open_variant(int index) {
  return test_job_open("%s\n[system]\nname = 'ou'\nreward_noise = 1\n[dsml]\nmax_tau = 300\n%s",
                       strstr(variants[index], "mutants") ? "parallel = 15" : "", variants[index]);
}

static archive saved(const test_job *run) {
  archive store = {0};
  run->job->algorithm->bind(run->job->search, &store, NULL);
  return store;
}

static outcome run_round(const test_job *run, uint64_t key) {
  const job *task = run->job;
  trial_round round;
  error err;
  bool ok = task->algorithm->ask(task->search, key, &round, &err);
  for (size_t i = 0; ok && i < round.count; i++)
    ok = trial_run(&round.trials[i], task->system, &err);
  if (!ok)
    ck_abort_msg("%s", err.message);
  run->job->setup.spent += (double)round_cost(&round);
  outcome result;
  memset(&result, 0, sizeof result);
  task->algorithm->tell(task->search, key, &round, &result);
  result.state = NULL;
  return result;
}

/* A checkpoint may be written while a round is running. */
static test_job *restarted(test_job *old, int variant, uint64_t key) {
  trial_round round;
  error err;
  old->job->algorithm->ask(old->job->search, key, &round, &err);
  archive store = saved(old);
  store.loading = true;
  test_job *fresh = open_variant(variant);
  fresh->job->setup.spent = old->job->setup.spent;
  const algorithm *table = fresh->job->algorithm;
  table->bind(fresh->job->search, &store, table->answer(old->job->search));
  if (!archive_check(&store, &err))
    ck_abort_msg("%s", err.message);
  archive_destroy(&store);
  test_job_close(old);
  return fresh;
}

static bool same_bytes(const void *first, const void *second, size_t bytes) {
  return memcmp(first, second, bytes) == 0;
}

static void assert_same_checkpoints(const test_job *first, const test_job *second) {
  archive one = saved(first), other = saved(second);
  bool same = one.count == other.count &&
              same_bytes(test_job_field(first, "z"), test_job_field(second, "z"), sizeof(double));
  for (size_t i = 0; same && i < one.count; i++) {
    const array *item = &one.arrays[i];
    size_t bytes = shape_count(item->rank, item->shape) * type_size(item->type);
    same = same_bytes(item->data, other.arrays[i].data, bytes);
  }
  if (!same)
    ck_abort_msg("the checkpoints differ");
  archive_destroy(&one);
  archive_destroy(&other);
}

static int64_t stints_of(const test_job *run) {
  archive store = saved(run);
  int64_t stints = *(const int64_t *)archive_find(&store, "tuner/plateau/stints")->data;
  archive_destroy(&store);
  return stints;
}

START_TEST(a_restart_after_every_round_changes_nothing) {
  for (int variant = 0; variant < (int)COUNT_OF(variants); variant++) {
    test_job *whole = open_variant(variant), *broken = open_variant(variant);
    for (uint64_t round = 0; round < (variant < 3 ? 3000 : 200); round++) {
      uint64_t key = key_child(7, round);
      broken = restarted(broken, variant, key);
      outcome expected = run_round(whole, key), found = run_round(broken, key);
      if (!same_bytes(&expected, &found, sizeof found))
        ck_abort_msg("%s differs in round %d", variants[variant], (int)round);
      assert_same_checkpoints(whole, broken);
    }
    ck_assert(variant != 1 || stints_of(whole) > 0);
    test_job_close(whole);
    test_job_close(broken);
  }
}

RUN_TESTS(a_restart_after_every_round_changes_nothing)
