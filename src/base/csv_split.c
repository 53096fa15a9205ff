#include "base/csv_split.h"

#include "base/files.h"
#include "base/memory.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200 };

typedef struct {
  const char *in;
  char *out;
  uint32_t line;
  char separator;
} cursor;

static bool is_blank(const cursor *at, char letter) {
  return (letter == ' ' || letter == '\t') && letter != at->separator;
}

static bool ends_cell(const cursor *at) {
  return !*at->in || *at->in == at->separator || *at->in == '\r' || *at->in == '\n';
}

static char take(cursor *at) {
  at->line += *at->in == '\n' || (*at->in == '\r' && at->in[1] != '\n');
  return *at->in++;
}

static void skip_blanks(cursor *at) {
  while (is_blank(at, *at->in))
    at->in++;
}

/* A cell as in RFC 4180, less the blanks around it. False at a stray or unclosed quotation mark. */
static bool copy_cell(cursor *at) {
  const char *first = at->out;
  skip_blanks(at);
  if (*at->in == '"') {
    at->in += 1 + strspn(at->in + 1, " ");
    while (*at->in != '"' || *++at->in == '"') {
      if (!*at->in)
        return false;
      *at->out++ = take(at);
    }
    skip_blanks(at);
    while (at->out > first && at->out[-1] == ' ')
      at->out--;
  } else {
    while (!ends_cell(at) && *at->in != '"')
      *at->out++ = *at->in++;
    while (at->out > first && is_blank(at, at->out[-1]))
      at->out--;
  }
  *at->out++ = '\0';
  return ends_cell(at);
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

/* Returns the line at fault, or 0. */
static uint32_t split_rows(csv_sheet *self, const char *text, size_t most) {
  cursor at = {text, self->text, 1, self->separator};
  size_t cells = 0;
  for (self->count = 0; *at.in && self->count < most;) {
    csv_row row = {at.line, (uint32_t)cells};
    const char *first = at.out;
    do {
      *APPEND(self->cells, cells) = (uint32_t)(at.out - self->text);
      row.cell_count++;
      if (!copy_cell(&at))
        return row.line;
    } while (*at.in && take(&at) == at.separator);
    if ((size_t)(at.out - first) > row.cell_count)
      *APPEND(self->rows, self->count) = row;
  }
  return 0;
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
