/* Cells and quotation marks as in RFC 4180. These are libcsv's calls: that library is in neither
 * conda-forge nor Spack, and costs a cluster's user more to install than it saves. */
#ifndef BASE_RFC4180_CSV_H
#define BASE_RFC4180_CSV_H

#include <stdbool.h>
#include <stddef.h>

/* Always in force: a stray or unclosed quotation mark is refused, and every CR or LF outside
 * quotation marks ends a row, even an empty one. */
enum { CSV_STRICT = 1, CSV_REPALL_NL = 2, CSV_STRICT_FINI = 4 };

struct csv_parser {
  enum { CSV_BEFORE_CELL, CSV_BARE, CSV_QUOTED, CSV_AT_QUOTE, CSV_AFTER_QUOTE } place;
  bool in_row;
  char separator;
  char *cell;
  size_t size, room, block;
};

/* A cell has no NUL at its end, nor the spaces and tabs that were around it. */
typedef void csv_on_cell(void *cell, size_t size, void *context);
typedef void csv_on_row(int terminator, void *context);

void csv_init(struct csv_parser *self, int options);
void csv_set_delim(struct csv_parser *self, unsigned char separator);
/* The bytes by which the room for a cell grows. */
void csv_set_blk_size(struct csv_parser *self, size_t block);
/* Yields the bytes taken, which are fewer than `size` at a stray quotation mark. */
size_t csv_parse(struct csv_parser *self, const char *text, size_t size, csv_on_cell *on_cell,
                 csv_on_row *on_row, void *context);
/* Ends the last row. Not 0 within quotation marks. */
int csv_fini(struct csv_parser *self, csv_on_cell *on_cell, csv_on_row *on_row, void *context);
void csv_free(struct csv_parser *self);

/* Quotes a cell, as far as there is room, and adds no NUL. */
void csv_write(char *quoted, size_t room, const char *cell, size_t size);

#endif
