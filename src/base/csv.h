/* Writing CSV. */
#ifndef BASE_CSV_H
#define BASE_CSV_H

/* Extends *line with one cell, quoted where it needs to be. Text that a spreadsheet would run as a
 * formula gets an apostrophe before it. */
void csv_append_cell(char **line, const char *text);

#endif
