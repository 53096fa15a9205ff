/* Reading a line of numbers that have no labels. */
#ifndef BRIDGES_COMMAND_PRINTED_COLUMNS_H
#define BRIDGES_COMMAND_PRINTED_COLUMNS_H

#include "bridges/command/printed/lines.h"

/* The last line that is not blank must be `count` numbers, perhaps within brackets. Semicolons,
 * commas or blanks separate them, but only one of these, so a decimal comma is never taken for a
 * separator beside another. */
bool printed_columns_parse(const printed_tail *tail, size_t count, double *values, error *err);
/* How many numbers that line has; 0 if it has anything else. */
size_t printed_columns_count(const printed_tail *tail);

#endif
