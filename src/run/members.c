#include "run/members.h"

#include "base/text.h"
#include "model/workspace.h"
#include "run/folder.h"
#include "run/json.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

/* A model that is let finish shuts its files and programs down in order. */
static const double setup_grace = 2;

double duration_given(const job_request *request, const char *key) {
  options given;
  options_create(&given, request->given, request->source, request->folder);
  double seconds = options_duration(&given, key, NULL, "");
  options_destroy(&given);
  return seconds;
}

/* A worker holds the system, a start and the candidates of a piece, these last twice over. */
static double worker_bytes(const simulator *system) {
  double bytes = workspace_bytes(system) + 3 * (double)system->state_bytes;
  for (size_t i = 0; i < system->block_count; i++)
    bytes += (double)malloc_usable_size(system->blocks[i]);
  return bytes;
}

/* What rank 0 may use once the workers on its node have theirs. The job's own budget leaves them
 * out, so that nothing that it computes depends on the rank count. */
static double memory_left(const session *self, const job *task) {
  if (options_has(&task->options, "run.memory"))
    return task->memory.limit;
  double workers = (self->with.ranks_on_node - 1) * worker_bytes(task->system);
  return fmin(task->memory.limit, memory_of_node() - workers);
}

static bool fits_on_node(const session *self, const job *task, error *err) {
  double left = memory_left(self, task), all = memory_of_node();
  return task->memory.claimed <= left ||
         FAIL(err, STATUS_USAGE,
              "%s: with %d ranks on a node the job needs about %s of memory, %s a worker, and "
              "there is %s: put fewer ranks on a node, or set run.memory to overrule this",
              task->options.source, self->with.ranks_on_node,
              bytes_text(all - left + task->memory.claimed).text,
              bytes_text(worker_bytes(task->system)).text, bytes_text(all).text);
}

static job *open_job(session *self, const job_request *request, error *err) {
  session_enter_model(self, (model_call){"setup or init", NULL, setup_grace},
                      SETUP_PATIENCE * duration_given(request, "run.hang_limit"));
  job *task = job_open(request, err);
  session_leave_model(self);
  if (!task && err->status == STATUS_FAILED)
    error_prefix(err, "rank 0");
  return task;
}

static void close_job(session *self, job *task) {
  if (!task)
    return;
  session_enter_model(self, (model_call){"teardown", NULL, setup_grace},
                      SETUP_PATIENCE * task->hang_limit);
  job_close(task);
  session_leave_model(self);
}

/* A stop signal also reaches the programs that a model starts, and their death is no failure. */
static void fail_to_open(session *self, const error *err) {
  if (guard_stop_signal() && !self->end.name)
    self->end = END_SIGNAL;
  else
    session_fail(self, NULL, err);
}

/* Each open run keeps a file open, and its model may keep some too. */
static double most_open_runs(void) {
  struct rlimit files;
  return getrlimit(RLIMIT_NOFILE, &files) == 0 ? fmax((double)files.rlim_cur / 4, 1) : INFINITY;
}

void members_check(session *self) {
  double at_once = fmin(most_open_runs(), MOST_ORDERS);
  for (size_t i = 0; i < self->with.runs->count && !self->end.name; i++) {
    sweep_member source;
    sweep_member_create(&source, self->with.runs, i);
    error err;
    job *task = open_job(self, &source.request, &err);
    if (task && fits_on_node(self, task, &err)) {
      int64_t asked = task->members_at_once ? task->members_at_once : self->with.ranks->ranks;
      at_once = fmin(at_once, fmin((double)asked, memory_left(self, task) / task->memory.claimed));
    } else {
      fail_to_open(self, &err);
    }
    close_job(self, task);
    sweep_member_destroy(&source);
    if (!self->end.name && guard_stop_signal())
      self->end = END_SIGNAL;
  }
  self->most_active = (size_t)at_once;
}

static bool holds_sweep(const char *folder) {
  json_t *report = json_read(folder, STATUS_FILE);
  bool holds = json_object_get(report, "members") || folder_has(folder, SWEEP_FILE);
  json_decref(report);
  return holds;
}

static bool make_way(session *self, error *err) {
  const sweep *runs = self->with.runs;
  if (self->with.fresh && !folder_move_aside(runs->folder, runs->request.folder, err))
    return false;
  if (self->is_sweep ? folder_has(runs->folder, CHECKPOINT_FILE) : holds_sweep(runs->folder))
    return FAIL(err, STATUS_USAGE, "%s holds a %s; use --fresh or another --output", runs->folder,
                self->is_sweep ? "single run, and this job is a sweep"
                               : "sweep, and this job is a single run");
  return !self->is_sweep || lock_take(&self->lock, runs->folder, err);
}

member *member_open(session *self, size_t index) {
  member *item = allocate(1, sizeof *item);
  item->index = index;
  sweep_member_create(&item->source, self->with.runs, index);
  error err;
  job *task = open_job(self, &item->source.request, &err);
  if (task && fits_on_node(self, task, &err) && (self->announced || make_way(self, &err)))
    item->run = run_open(task, item->source.folder, &err);
  if (item->run)
    return item;
  fail_to_open(self, &err);
  close_job(self, task);
  member_close(self, item);
  return NULL;
}

void member_close(session *self, member *item) {
  job *task = item->run ? item->run->job : NULL;
  run_close(item->run);
  close_job(self, task);
  sweep_member_destroy(&item->source);
  json_decref(item->metrics);
  free(item);
}
