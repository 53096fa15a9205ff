/* Reading a score from what a program wrote. Whatever could be read in two ways is refused. */
#ifndef BRIDGES_COMMAND_PRINTED_SCORE_H
#define BRIDGES_COMMAND_PRINTED_SCORE_H

#include "base/error.h"

#include <stddef.h>

/* The number after the last `label`. With a label of "", the last line that is not blank, which
 * must be one number. `text` holds `size` bytes, which may include NULs, and then a NUL. */
bool printed_score_parse(const char *text, size_t size, const char *label, double *score,
                         error *err);
/* The same from the last megabyte of a file. */
bool printed_score_read(const char *path, const char *label, double *score, error *err);

#endif
