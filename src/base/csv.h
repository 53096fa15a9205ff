/* Writing CSV. */
#ifndef BASE_CSV_H
#define BASE_CSV_H

#include <stdbool.h>

/* Whether a spreadsheet would run the text, were it not for any apostrophes before it. */
bool csv_looks_like_formula(const char *text);
/* Extends *line with one cell, quoted where it needs to be. Text that a spreadsheet would run as a
 * formula gets one more apostrophe before it, which the reader takes off. */
void csv_append_cell(char **line, const char *text);

#endif
