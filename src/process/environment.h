/* The environment in which a model's process starts, and the programs found through it. */
#ifndef PROCESS_ENVIRONMENT_H
#define PROCESS_ENVIRONMENT_H

#include "process/words.h"

/* This process's, without what makes it a rank of an MPI job. `temporary` replaces TMPDIR, unless
 * it is NULL. */
word_list environment_for_child(const char *temporary);

/* A name with a slash is relative to `folder`. Any other is sought on the PATH, then in `folder`.
 * Absolute, for the caller to free; NULL with errno set if there is no such program. */
char *program_find(const char *name, const char *folder);

#endif
