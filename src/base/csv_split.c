#include "base/csv_split.h"

#include "base/files.h"
#include "base/memory.h"

#include <csv.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200 };

typedef struct {
  csv_sheet *sheet;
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
  *APPEND(self->sheet->cells, self->cell_count) = (uint32_t)self->text_size;
  if (size)
    memcpy(self->sheet->text + self->text_size, text, size);
  self->text_size += size;
  self->sheet->text[self->text_size++] = '\0';
  self->row.cell_count++;
  self->row_has_text |= size > 0;
}

static void end_row(int terminator, void *context) {
  splitter *self = context;
  if (self->row_has_text)
    *APPEND(self->sheet->rows, self->sheet->count) = self->row;
  self->row = (csv_row){.first_cell = (uint32_t)self->cell_count};
  self->row_has_text = false;
}

/* Sets the width, and returns how many of the first rows have it. */
static size_t vote_on_width(csv_sheet *self) {
  size_t rows = smaller(self->count, SAMPLE_ROWS), most = 0;
  for (size_t i = 0; i < rows; i++) {
    size_t votes = 0, width = self->rows[i].cell_count;
    for (size_t j = 0; j < rows; j++)
      votes += self->rows[j].cell_count == width;
    if (votes > most || (votes == most && width > self->width)) {
      most = votes;
      self->width = width;
    }
  }
  return most;
}

/* Feeds libcsv a line at a time, since it does not count them. Returns the line at fault, or 0. */
static uint32_t split_rows(csv_sheet *self, const char *text, size_t most) {
  struct csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser, (unsigned char)self->separator);
  csv_set_blk_size(&parser, 1 << 20);
  splitter state = {.sheet = self};
  self->count = 0;
  bool ok = true;
  for (uint32_t line = 1; ok && *text && self->count < most; line++) {
    size_t size = strcspn(text, "\r\n");
    size += strncmp(text + size, "\r\n", 2) == 0 ? 2 : text[size] != '\0';
    if (!state.row.line)
      state.row.line = line;
    ok = csv_parse(&parser, text, size, take_cell, end_row, &state) == size;
    text += size;
  }
  ok = ok && csv_fini(&parser, take_cell, end_row, &state) == 0;
  csv_free(&parser);
  return ok ? 0 : state.row.line;
}

/* The one that splits the most rows alike. A comma may be a decimal mark, so it wins no tie. */
static char likeliest_separator(csv_sheet *self, const char *text) {
  char best = ',';
  size_t most = 0;
  for (const char *separator = "\t;|,"; (self->separator = *separator); separator++) {
    split_rows(self, text, SAMPLE_ROWS);
    size_t votes = vote_on_width(self);
    if (self->width > 1 && votes > most) {
      most = votes;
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

static bool split_text(csv_sheet *self, const char *path, const char *text, error *err) {
  text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  /* Excel's way to name the separator. */
  if (strncasecmp(text, "sep=", 4) == 0 && text[4] && (text[5] == '\r' || text[5] == '\n')) {
    self->separator = text[4];
    text += 5;
  }
  if (!self->separator)
    self->separator = likeliest_separator(self, text);
  uint32_t line = split_rows(self, text, CSV_MAX_ROWS + 1);
  if (line)
    return FAIL(err, STATUS_USAGE,
                "%s:%u: a quotation mark is out of place or never closed; within a quoted cell it "
                "is written twice",
                path, line);
  if (self->count > CSV_MAX_ROWS)
    return FAIL(err, STATUS_USAGE, "%s: more than the limit of %d rows", path, CSV_MAX_ROWS);
  return vote_on_width(self) || FAIL(err, STATUS_USAGE, "%s: the file is empty", path);
}

bool csv_split(csv_sheet *self, const char *path, error *err) {
  size_t size;
  char *contents = file_read(path, CSV_MAX_BYTES, &size, err);
  if (!contents)
    return false;
  convert_utf16(&contents, &size);
  self->text = reallocate(self->text, size + 1, 1);
  bool ok =
      strlen(contents) == size
          ? split_text(self, path, contents, err)
          : FAIL(err, STATUS_USAGE, "%s: not a text file; unpack it, or save it as CSV", path);
  free(contents);
  return ok;
}
