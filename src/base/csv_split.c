#include "base/csv_split.h"

#include "base/files.h"
#include "base/memory.h"

#include <csv.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200 };

/* In order of preference: a comma may be a decimal mark, so it wins no tie. */
static const char SEPARATORS[] = "\t;|,";

typedef struct {
  csv_table *table;
  size_t text_size, cell_count;
  csv_row row; /* the one being read */
  bool row_has_text;
} splitter;

static void take_cell(void *cell, size_t size, void *context) {
  splitter *self = context;
  const char *text = cell;
  for (; size && *text == ' '; size--)
    text++;
  while (size && text[size - 1] == ' ')
    size--;
  *APPEND(self->table->cells, self->cell_count) = (uint32_t)self->text_size;
  if (size)
    memcpy(self->table->text + self->text_size, text, size);
  self->text_size += size;
  self->table->text[self->text_size++] = '\0';
  self->row.cell_count++;
  self->row_has_text |= size > 0;
}

static void end_row(int terminator, void *context) {
  splitter *self = context;
  if (self->row_has_text)
    *APPEND(self->table->body, self->table->rows) = self->row;
  self->row = (csv_row){.first_cell = (uint32_t)self->cell_count};
  self->row_has_text = false;
}

static size_t commonest_width(const csv_table *table, size_t *votes) {
  size_t rows = smaller(table->rows, SAMPLE_ROWS), width = 0;
  *votes = 0;
  for (size_t i = 0; i < rows; i++) {
    size_t alike = 0;
    for (size_t j = 0; j < rows; j++)
      alike += table->body[j].cell_count == table->body[i].cell_count;
    if (alike > *votes || (alike == *votes && table->body[i].cell_count > width)) {
      *votes = alike;
      width = table->body[i].cell_count;
    }
  }
  return width;
}

/* Feeds libcsv a line at a time, since it does not count them. */
static bool split_rows(csv_table *table, const char *text, size_t most, error *err) {
  struct csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser, (unsigned char)table->separator);
  csv_set_blk_size(&parser, 1 << 20);
  splitter state = {.table = table};
  table->rows = 0;
  bool ok = true;
  for (uint32_t line = 1; ok && *text && table->rows < most; line++) {
    size_t size = strcspn(text, "\r\n");
    size += strncmp(text + size, "\r\n", 2) == 0 ? 2 : text[size] != '\0';
    if (!state.row.line)
      state.row.line = line;
    ok = csv_parse(&parser, text, size, take_cell, end_row, &state) == size;
    text += size;
  }
  ok = ok && csv_fini(&parser, take_cell, end_row, &state) == 0;
  csv_free(&parser);
  return ok || FAIL(err, STATUS_USAGE,
                    "%s:%u: a quotation mark is out of place or never closed; within a quoted "
                    "cell it is written twice",
                    table->path, state.row.line);
}

/* The one that splits the most rows into the same number of cells. */
static char likeliest_separator(csv_table *table, const char *text) {
  char best = ',';
  size_t most_votes = 0;
  for (const char *separator = SEPARATORS; *separator; separator++) {
    error ignored;
    size_t votes;
    table->separator = *separator;
    split_rows(table, text, SAMPLE_ROWS, &ignored);
    if (commonest_width(table, &votes) > 1 && votes > most_votes) {
      most_votes = votes;
      best = *separator;
    }
  }
  return best;
}

/* A spreadsheet's "Unicode text" is UTF-16 with a byte-order mark. */
static void convert_utf16(char **text, size_t *size) {
  if (strncmp(*text, "\xFF\xFE", 2) != 0 && strncmp(*text, "\xFE\xFF", 2) != 0)
    return;
  size_t left = *size, room = 2 * *size;
  char *converted = allocate(room + 1, 1), *in = *text, *out = converted;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &left, &out, &room);
  iconv_close(converter);
  free(*text);
  *text = converted;
  *size = (size_t)(out - converted) + (left > 0); /* what did not convert shows as a NUL */
}

bool csv_split(csv_table *table, error *err) {
  size_t size, votes;
  char *contents = file_read(table->path, CSV_MAX_BYTES, &size, err);
  if (!contents)
    return false;
  convert_utf16(&contents, &size);
  bool ok = strlen(contents) == size ||
            FAIL(err, STATUS_USAGE, "%s: not a text file; unpack it, or save it as CSV in UTF-8",
                 table->path);
  if (ok) {
    const char *text = contents + (strncmp(contents, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    table->text = allocate(size + 1, 1);
    /* Excel's way to name the separator. */
    if (strncasecmp(text, "sep=", 4) == 0 && text[4] && (text[5] == '\r' || text[5] == '\n')) {
      table->separator = text[4];
      text += 5;
    } else {
      table->separator = likeliest_separator(table, text);
    }
    ok = split_rows(table, text, CSV_MAX_ROWS + 1, err) &&
         (table->rows <= CSV_MAX_ROWS ||
          FAIL(err, STATUS_USAGE, "%s: more than the limit of %d rows", table->path, CSV_MAX_ROWS));
    table->columns = commonest_width(table, &votes);
  }
  free(contents);
  return ok;
}
