/* The end of what a program wrote, and its last lines. */
#ifndef BRIDGES_COMMAND_PRINTED_LINES_H
#define BRIDGES_COMMAND_PRINTED_LINES_H

#include "base/error.h"

#include <stddef.h>

/* `size` bytes, which may include NULs, and then a NUL. */
typedef struct {
  const char *text;
  size_t size;
  bool may_be_cut; /* whether its size suggests that the program wrote more */
} printed_tail;

/* Leaves out a byte-order mark. It fails for UTF-16. */
bool printed_tail_of(printed_tail *self, const char *text, size_t size, error *err);
/* The whole lines of a file's last megabyte. Returns the memory that holds them, for the caller to
 * free, or NULL. */
char *printed_tail_read(printed_tail *self, const char *path, error *err);

/* The last line before *end that is not blank, from its first mark, with *end moved to just past
 * its last. It is empty if there is none. */
const char *printed_last_line(const char *text, const char **end);
/* How much of a line a message shows. */
int printed_shown_length(const char *line);
bool printed_refuse_cut(const char *line, error *err);

#endif
