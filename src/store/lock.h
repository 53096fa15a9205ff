/* Keeps a second run out of a folder. A file lock does that where it can, but some file systems
 * have none, or none that other nodes see. So the owner also signs the folder with a heartbeat, and
 * checks that the signature is still its own before it writes. Threads must take turns at taking
 * and releasing locks. */
#ifndef STORE_LOCK_H
#define STORE_LOCK_H

#include "base/error.h"

/* An owner renews its lock at least this often. */
enum { HEARTBEAT_SECONDS = 5 };

/* Zeroed, it holds nothing. While it holds a folder it must not move. */
typedef struct folder_lock {
  char *folder;
  int file;
  long pid;                 /* a forked child has a copy of this struct, but not the lock */
  double signed_at;         /* tells this owner from an earlier one in the same process */
  struct folder_lock *next; /* of those that this process holds */
} folder_lock;

/* Makes the folder if need be. */
bool lock_take(folder_lock *self, const char *folder, error *err);
/* False if the folder has moved, or another trainer took it while this one was silent. */
bool lock_check(const folder_lock *self, error *err);
bool lock_renew(folder_lock *self, error *err);
void lock_release(folder_lock *self);

/* Whether a run is at work in the folder. */
bool lock_is_held(const char *folder);

/* Renames a folder that holds a run to FOLDER.old-N, unless it is in use. `keep` is a folder that
 * must not move. */
bool lock_move_aside(const char *folder, const char *keep, error *err);

#endif
