#include "base/csv.h"

#include "base/memory.h"
#include "base/text.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

static bool looks_like_formula(const char *text) {
  char *end;
  (void)strtod(text, &end);
  return *text && strchr("=+-@\t\r", *text) && *end;
}

void csv_append_cell(char **line, const char *text) {
  char *safe = text_format("%s%s", looks_like_formula(text) ? "'" : "", text);
  size_t length = strlen(safe), room = 2 * length + 3;
  char *quoted = allocate(room, 1);
  csv_write(quoted, room - 1, safe, length);
  text_append(line, "%s", strpbrk(safe, ",;\"\r\n") ? quoted : safe);
  free(quoted);
  free(safe);
}
