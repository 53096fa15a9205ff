#include "support/jobs.h"

#include "base/pcg.h"
#include "format/toml.h"
#include "systems/catalog.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

test_job *test_job_open(const char *format, ...) {
  error text, err;
  va_list arguments;
  va_start(arguments, format);
  error_vset(&text, STATUS_OK, format, arguments);
  va_end(arguments);
  test_job *self = allocate(1, sizeof *self);
  if (toml_parse(text.message, strlen(text.message), "job.toml", &self->given, &err))
    self->job = job_open(&(job_request){&self->given, "job.toml", ".", "."}, catalog_open, &err);
  ck_assert_msg(self->job, "%s", err.message);
  return self;
}

void test_job_close(test_job *self) {
  job_close(self->job);
  settings_destroy(&self->given);
  free(self);
}

outcome test_job_generation(test_job *self) {
  const job *task = self->job;
  outcome result = {0};
  while (!result.generation) {
    uint64_t key = key_child(key_child(task->key, KEY_ROUNDS), self->rounds++);
    trial_round round;
    error err;
    bool ok = task->algorithm->ask(task->search, key, &round, &err);
    for (size_t i = 0; ok && i < round.count; i++) {
      ok = trial_run(&round.trials[i], task->system, &err);
      self->cost += trial_cost(&round.trials[i]);
    }
    /* Not ck_assert, which makes a system call each time that it passes. */
    if (!ok)
      ck_abort_msg("%s", err.message);
    result = (outcome){0};
    self->job->setup.spent = (double)self->cost;
    task->algorithm->tell(task->search, key, &round, &result);
  }
  return result;
}

const double *test_job_field(const test_job *self, const char *name) {
  const job *task = self->job;
  int index = simulator_field(task->system, name);
  if (index < 0)
    ck_abort_msg("there is no field %s", name);
  const char *answer = task->algorithm->answer(task->search);
  return (const double *)(answer + task->system->fields[index].offset);
}
