/* How a checkpoint is replaced and recovered. */
#ifndef STORE_CHECKPOINT_H
#define STORE_CHECKPOINT_H

#include "base/archive.h"

/* A failure at any point leaves the last checkpoint whole. */
bool checkpoint_write(const char *folder, const archive *contents, error *err);
/* Reads the checkpoint, or the one before if that is damaged. *found is false if there is none. */
bool checkpoint_read(const char *folder, archive *contents, bool *found, error *err);

#endif
