/* Folders under TMPDIR, and whether there is room in them. */
#ifndef BRIDGES_COMMAND_SCRATCH_H
#define BRIDGES_COMMAND_SCRATCH_H

#include "base/error.h"

/* The caller frees it. */
char *scratch_parent(void);
/* A new folder's path, for the caller to free; NULL on failure. */
char *scratch_make(error *err);
/* 0 if a little more can be written there, or else an errno. */
int scratch_fault(const char *folder);
/* Names TMPDIR as the cause, given an errno, and returns false. */
bool scratch_blame(int cause, error *err);

#endif
