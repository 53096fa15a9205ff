/* The user's files that evaluations see: how each gets into a scratch folder, and a watch on the
 * originals. */
#ifndef BRIDGES_COMMAND_USER_FILES_H
#define BRIDGES_COMMAND_USER_FILES_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
  GIVEN_BY_PATH, /* an argument names the original */
  GIVEN_AS_FOLDER,
  GIVEN_AS_ALIAS, /* a link to another of these, and one that leads nowhere or in a circle */
  GIVEN_AS_COPY,
  GIVEN_FROM_STOCK,
  GIVEN_AS_LINK
} delivery;

typedef struct {
  char *path; /* of the original; for an alias, what the link says */
  char *name; /* in the scratch folder, or NULL */
  delivery way;
  double bytes;
  bool is_program; /* which the user may edit while the job runs */
  uint64_t stamp;  /* changes when the original does */
} user_file;

/* A folder comes before what it holds. Zeroed, it is empty. */
typedef struct {
  user_file *items;
  size_t count;
  double copy_limit;         /* bytes; NAN leaves it to dsml */
  const char *score_file;    /* is left out, since an old score must not pass for a new one */
  const char *output_folder; /* is left out too */
  bool uses_stock, has_run;
  double watched_at, watch_seconds;
} user_files;

void user_files_destroy(user_files *self);
/* One of system.files, with all that it holds. */
bool user_files_add(user_files *self, const char *path, error *err);
void user_files_add_argument(user_files *self, const char *path);
/* Once all are added, chooses what to copy. Returns one that is left open to harm, or NULL. */
const user_file *user_files_plan(user_files *self);
/* What puts that path, or a folder above it, into the scratch folder: the deepest. Or NULL. */
const user_file *user_files_find(const user_files *self, const char *name);
/* After a try. */
bool user_files_are_intact(user_files *self, error *err);

#endif
