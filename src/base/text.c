#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *append_formatted(char *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t had = text ? strlen(text) : 0;
  size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
  text = reallocate(text, had + added + 1, 1);
  vsnprintf(text + had, added + 1, format, again);
  va_end(again);
  return text;
}

char *text_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = append_formatted(NULL, format, arguments);
  va_end(arguments);
  return text;
}

char *text_copy(const char *text) {
  return text_format("%s", text);
}

void text_append(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  *text = append_formatted(*text, format, arguments);
  va_end(arguments);
}

void text_append_quoted(char **text, const char *value) {
  char *escaped = allocate(strlen(value) + 1, strlen("\\u0000"));
  char *end = escaped;
  for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
    if (*c < ' ' || *c == 0x7f)
      end += sprintf(end, "\\u%04X", *c);
    else
      end += sprintf(end, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
  }
  text_append(text, "\"%s\"", escaped);
  free(escaped);
}

short_text bytes_text(double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
    bytes /= 1000;
  short_text result;
  snprintf(result.text, sizeof result.text, "%.3g %s", bytes, units[unit]);
  return result;
}

short_text real_text(double value) {
  short_text result;
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(result.text, sizeof result.text, "%.*g", digits, value);
    if (strtod(result.text, NULL) == value)
      break;
  }
  return result;
}

short_text typed_real_text(double value) {
  short_text result = real_text(value);
  if (!strpbrk(result.text, ".en"))
    memcpy(strchr(result.text, '\0'), ".0", sizeof ".0");
  return result;
}

static bool same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t text_distance(const char *a, const char *b) {
  enum { LONGEST = 96 };
  size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
  unsigned char edits[LONGEST + 1][LONGEST + 1];
  for (size_t i = 0; i <= rows; i++)
    for (size_t j = 0; j <= columns; j++) {
      size_t best = i + j;
      if (i && j) {
        best = smaller(edits[i - 1][j], edits[i][j - 1]) + 1;
        best = smaller(best, edits[i - 1][j - 1] + (size_t)!same_letter(a[i - 1], b[j - 1]));
      }
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        best = smaller(best, edits[i - 2][j - 2] + 1U);
      edits[i][j] = (unsigned char)best;
    }
  return edits[rows][columns];
}
