#include "bridges/command/printed/residuals.h"

#include "base/files.h"
#include "bridges/command/printed/number.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t\r\n,;[]"

enum { LARGEST_FILE = 200000000, DISK_BLOCK = 4096 };

static bool parse(const char *text, size_t count, double *residuals, error *err) {
  text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  size_t found = 0;
  const char *word = NULL;
  for (size_t length; *(text += strspn(text, SEPARATORS)); text += length) {
    length = strcspn(text, SEPARATORS ":=");
    double value;
    if (!length || printed_number_read(text, &value) != length) {
      word = length ? text : word;
      length += !length;
      found = 0;
    } else if (found++ < count) {
      residuals[found - 1] = value;
    }
  }
  return found == count ||
         FAIL(err, STATUS_FAILED, "%zu numbers follow %s%.*s%s, and system.residuals is %zu", found,
              word ? "its last word, \"" : "its start", word ? (int)strcspn(word, SEPARATORS) : 0,
              word ? word : "", word ? "\"" : "", count);
}

bool printed_residuals_read(const char *path, size_t count, double *residuals, error *err) {
  size_t size;
  char *text = file_read(path, LARGEST_FILE, &size, err);
  bool ok = text;
  if (ok && strlen(text) < size)
    ok =
        FAIL(err, STATUS_FAILED, "it is not plain text; if it is UTF-16, have it written as UTF-8");
  /* A full disk, and a buffer that was never flushed, both end a file with a whole block. */
  if (ok && size && size % DISK_BLOCK == 0 && !strchr(SEPARATORS, text[size - 1]))
    ok = FAIL(err, STATUS_FAILED, "it breaks off within a number");
  ok = ok && parse(text, count, residuals, err);
  free(text);
  return ok;
}
