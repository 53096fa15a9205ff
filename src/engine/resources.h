/* The job's [resources]: what one evaluation has to itself. */
#ifndef ENGINE_RESOURCES_H
#define ENGINE_RESOURCES_H

#include "base/options.h"

/* Each is -1 unless the job gives it. */
typedef struct {
  int64_t cores; /* for each of its ranks */
  int64_t ranks, gpus;
} resources;

resources resources_read(options *job);

/* 0 if the job leaves the cores to the launcher. */
static inline size_t resources_cpus(resources needs) {
  if (needs.cores < 0 && needs.ranks < 0)
    return 0;
  return (size_t)((needs.cores < 0 ? 1 : needs.cores) * (needs.ranks < 0 ? 1 : needs.ranks));
}

#endif
