/* The state of a command that takes steps: its restart folder, and the score that the run which
 * wrote it printed. Between runs it is packed into a nameless file under TMPDIR, so a try that
 * fails leaves it as it was. */
#ifndef BRIDGES_COMMAND_RESTART_H
#define BRIDGES_COMMAND_RESTART_H

#include "base/error.h"

typedef struct {
  const char *name; /* of the folder, within the scratch folder; NULL for an objective */
  int live, spare;  /* descriptors, or -1 */
} restart;

void restart_close(restart *self);
/* Makes a folder the live state. NULL stands for an empty one. `is_lost` marks a state whose run
 * has failed. */
bool restart_pack(restart *self, const char *folder, double score, bool is_lost, error *err);
bool restart_unpack(const restart *self, const char *folder, error *err);
bool restart_peek(const restart *self, double *score, bool *is_lost, error *err);
/* As a bridge's opaque calls. */
bool restart_load(restart *self, const char *path, error *err);
bool restart_store(restart *self, const char *path, error *err);

#endif
