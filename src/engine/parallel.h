/* The job's `parallel`: how many pieces of work a run keeps going at once. */
#ifndef ENGINE_PARALLEL_H
#define ENGINE_PARALLEL_H

#include "base/options.h"

enum { MOST_PARALLEL = 100000 };

/* 0 if the job has none. "ranks" is `workers` in a new run, and the number that it began with in a
 * stored one. */
size_t parallel_read(options *job, size_t workers);
bool parallel_follows_ranks(const setting_list *given);
/* That of the run in a folder; 0 if there is none. */
size_t parallel_stored(const char *run_folder);

#endif
