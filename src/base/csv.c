#include "base/csv.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

bool csv_looks_like_formula(const char *text) {
  text += strspn(text, "'");
  char *end;
  (void)strtod(text, &end);
  return *text && strchr("=+-@\t\r", *text) && *end;
}

void csv_append_cell(char **line, const char *text) {
  char *safe = text_format("%s%s", csv_looks_like_formula(text) ? "'" : "", text);
  const char *quote = strpbrk(safe, ",;\"\r\n") ? "\"" : "";
  char *rest = safe;
  text_append(line, "%s%s", quote, strsep(&rest, "\""));
  while (rest)
    text_append(line, "\"\"%s", strsep(&rest, "\""));
  text_append(line, "%s", quote);
  free(safe);
}
