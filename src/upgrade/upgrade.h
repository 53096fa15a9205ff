/* From what an earlier version stored to what today's binds. Only this folder knows what that was.
 * The work is done in memory, so a stored run changes only when it is next saved. */
#ifndef UPGRADE_UPGRADE_H
#define UPGRADE_UPGRADE_H

#include "base/archive.h"

/* An attribute that only the upgrade sets: a line for each key whose default has changed or whose
 * stored value is retired. Such a key tells two jobs apart only if both give it a value. */
#define LOOSE_KEYS "loose_keys"

/* `run_folder` is that of a run that is about to go on, whose journal is then taken into account; a
 * reader gives NULL. */
bool upgrade(archive *stored, const char *run_folder, error *err);
/* For readers: a checkpoint in today's format, with at least the arrays that begin with `prefix`.
 */
bool upgrade_read(const char *path, const char *prefix, archive *contents, error *err);

#endif
