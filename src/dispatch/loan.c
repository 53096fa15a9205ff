#include "dispatch/loan.h"

#include "base/archive_bytes.h"
#include "base/clock.h"
#include "engine/step.h"
#include "format/toml.h"
#include "model/guard.h"
#include "model/load.h"
#include "systems/catalog.h"

static void pack_run(run *source, byte_writer *to) {
  archive state = {0};
  run_save(source, &state);
  archive_set_text(&state, "output", source->job->output);
  archive_pack(&state, to);
  archive_destroy(&state);
}

void loan_write(run *source, loan_terms terms, byte_writer *to) {
  bytes_append(to, &terms, sizeof terms);
  pack_run(source, to);
}

bool loan_take_back(run *source, byte_reader state, error *err) {
  if (!job_renew_search(source->job, true, err))
    return false;
  archive stored = {0};
  archive_unpack(&stored, state);
  bool ok = run_take_over(source, &stored, err);
  source->unsaved = true;
  source->unsound = !ok;
  archive_destroy(&stored);
  return ok;
}

typedef struct {
  run run;
  loan_terms terms;
  double began;
  loan_interruption *is_interrupted;
  void *context;
  double now, until;
} borrowed;

static bool run_round(borrowed *self, recorder *details, error *err) {
  pending_round *pending = &self->run.pending;
  for (size_t i = 0; i < pending->round.count; i++) {
    trial *whole = &pending->round.trials[i];
    if (!trial_record(whole, self->run.job->system, details, err))
      return false;
    whole->drew |= details->found.drew;
    pending_take(pending, (round_part){i, {0, whole->rows, 0, whole->columns}}, &details->found);
  }
  return true;
}

/* The answer is measured at home. */
static bool may_keep(void *context) {
  const borrowed *self = context;
  return self->now < self->until && self->run.phase != PHASE_SUMMARY;
}

/* False if a round fails. */
static bool run_rounds(borrowed *self) {
  const int64_t rounds_per_reading = 16; /* of the clock, which costs a tenth of the cheapest */
  stepper steps = {&self->run, self, may_keep};
  recorder details = {0};
  error unused;
  step_result result;
  for (uint64_t tick = guard_ticks();; tick = guard_ticks()) {
    result = run_step(&steps, self->terms.seconds_before + self->now - self->began, &unused);
    if (result != STEP_ASKED)
      break;
    result = run_round(self, &details, &unused) ? result : STEP_FAILED;
    if (self->is_interrupted(self->context, self->run.job->system) || result == STEP_FAILED)
      break;
    if (self->run.progress.rounds % rounds_per_reading == 0 || tick != guard_ticks())
      self->now = clock_now();
  }
  recorder_destroy(&details);
  return result != STEP_FAILED;
}

static void run_job(borrowed *self, job *task, archive *stored, byte_writer *to) {
  const double times_the_setup = 20; /* so that setting up takes 5% at most */
  run *source = &self->run;
  run_create(source, task);
  error unused;
  bool ok = strcmp(source->files, archive_text(stored, "files")) == 0 &&
            run_take_over(source, stored, &unused);
  double ready = self->now = clock_now(),
         wanted = fmax(self->terms.seconds, times_the_setup * (ready - self->began));
  int64_t cost_before = source->progress.cost;
  self->until = ready + fmin(wanted, self->terms.longest);
  guard_begin_series();
  ok = ok && run_rounds(self);
  guard_end_series();
  loan_result result = {clock_now() - ready,
                        source->unsound ? 0 : source->progress.cost - cost_before, !ok,
                        source->has_drawn};
  bytes_append(to, &result, sizeof result);
  if (result.cost)
    pack_run(source, to);
  run_destroy(source);
}

void loan_run(byte_reader loan, loan_interruption *is_interrupted, void *context, byte_writer *to,
              char **fingerprint) {
  const loan_terms *terms = bytes_take(&loan, 1, sizeof *terms);
  borrowed self = {.terms = *terms, clock_now(), is_interrupted, context};
  archive stored = {0};
  archive_unpack(&stored, loan);
  const char *text = archive_text(&stored, "job"), *source = "the job";
  setting_list given = {0};
  job_request request = {&given, source, archive_text(&stored, "job_folder"),
                         archive_text(&stored, "output"), .stored = &stored};
  error unused;
  job *task =
      toml_parse_own(text, &given, &unused) ? job_open(&request, catalog_open, &unused) : NULL;
  *fingerprint = task ? simulator_fingerprint(task->system, &task->options, &unused) : NULL;
  if (*fingerprint)
    run_job(&self, task, &stored, to);
  else
    bytes_append(to, &(loan_result){.has_failed = true}, sizeof(loan_result));
  job_close(task);
  settings_destroy(&given);
  archive_destroy(&stored);
}
