#include "trainer/admission.h"

#include "model/workspace.h"
#include "transport/world.h"

#include <malloc.h>
#include <sys/resource.h>

/* A worker holds the system and three states: a start, a candidate, and its copy in the reply. */
static double worker_bytes(const simulator *system) {
  double bytes = workspace_bytes(system) + 3 * (double)system->state_bytes;
  for (size_t i = 0; i < system->block_count; i++)
    bytes += (double)malloc_usable_size(system->blocks[i]);
  return bytes;
}

/* What rank 0 may use once the workers on its node have theirs. The job's own budget leaves them
 * out, so that nothing that it computes depends on the rank count. */
static double memory_left(const job *task) {
  if (options_has(&task->options, "run.memory"))
    return task->memory.limit;
  double of_workers = (world_ranks_on_node() - 1) * worker_bytes(task->system);
  return fmin(task->memory.limit, memory_of_node() - of_workers);
}

static bool fits_on_node(const job *task, error *err) {
  double left = memory_left(task), all = memory_of_node();
  return task->memory.claimed <= left ||
         FAIL(err, STATUS_USAGE,
              "%s: with %d ranks on a node the job needs about %s of memory, %s a worker, and "
              "there is %s: put fewer ranks on a node, or set run.memory to overrule this",
              task->options.source, world_ranks_on_node(),
              bytes_text(all - left + task->memory.claimed).text,
              bytes_text(worker_bytes(task->system)).text, bytes_text(all).text);
}

member *admission_open(const sweep *runs, size_t index, error *err) {
  member *item = member_open(runs, index, err);
  if (!item || fits_on_node(item->job, err))
    return item;
  member_close(item);
  return NULL;
}

size_t admission_limit(const job *task, int ranks) {
  const double files_per_run = 4; /* its lock and its journal, and two for its model */
  struct rlimit files;
  double by_files =
      getrlimit(RLIMIT_NOFILE, &files) == 0 ? (double)files.rlim_cur / files_per_run : INFINITY;
  double asked = task->members_at_once ? (double)task->members_at_once : ranks;
  return (size_t)fmax(fmin(fmin(asked, by_files), memory_left(task) / task->memory.claimed), 1);
}
