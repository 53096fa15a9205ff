#include "base/csv_number.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 400, GROUP = 3 };

static const char DIGITS[] = "0123456789";

/* The end of digits in groups, such as 12,345,678, that start at `text`; NULL if none do. */
static const char *end_of_groups(const char *text, char *between) {
  size_t lead = strspn(text, DIGITS);
  const char *end = text + lead;
  *between = *end;
  if (!lead || lead > GROUP || *text == '0' || !*end || !strchr(",.' ", *end))
    return NULL;
  while (*end == *between && strspn(end + 1, DIGITS) == GROUP)
    end += GROUP + 1;
  return end > text + lead && *end != *between ? end : NULL;
}

/* The typeset minus sign, and the two spaces that do not break. */
static void copy_as_ascii(char *to, const char *text) {
  static const char *const typeset[][2] = {{"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "}};
  while ((*to = *text)) {
    size_t length = 1;
    for (size_t i = 0; *text & 0x80 && i < COUNT_OF(typeset); i++)
      if (strncmp(text, typeset[i][0], strlen(typeset[i][0])) == 0) {
        *to = *typeset[i][1];
        length = strlen(typeset[i][0]);
      }
    to++;
    text += length;
  }
}

written_number written_number_read(const char *text) {
  written_number number = {0};
  char ascii[LONGEST] = "", plain[LONGEST], *out = plain;
  if (strnlen(text, LONGEST) == LONGEST)
    return number;
  copy_as_ascii(ascii, text);
  text = ascii;
  if (*text == '-' || *text == '+')
    *out++ = *text++;

  char between;
  const char *end = end_of_groups(text, &between);
  if (end && (!*end || *end == '.' || *end == ',')) {
    bool one_mark = !*end && strchr(text, between) == strrchr(text, between);
    number.ambiguous = one_mark && (between == '.' || between == ',');
    if (!number.ambiguous)
      number.thousands = between;
    for (; !number.ambiguous && text < end; text++)
      if (*text != between)
        *out++ = *text;
  }

  for (; *text; text++) {
    if (*text == '.' || *text == ',') {
      number.mark = *text;
      *out++ = '.';
    } else if (strchr("eEdD", *text)) { /* Fortran writes 1.0D+00 */
      *out++ = 'e';
    } else if (strchr("0123456789+-", *text)) {
      *out++ = *text;
    } else {
      return (written_number){0};
    }
  }
  *out = '\0';
  number.value = strtod(plain, &out);
  number.valid = out != plain && !*out;
  return number.valid ? number : (written_number){0};
}
