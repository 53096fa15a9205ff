#include "base/csv_number.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 400, GROUP = 3 };

static const char DIGITS[] = "0123456789";

/* With a typeset minus sign, the spaces that do not break and Fortran's 1.0D+00 made plain. */
static char next_character(const char **text, csv_mark mark) {
  static const char *const typeset[] = {"\u2212", "\u00a0", "\u202f"};
  for (size_t i = 0; **text & 0x80 && i < COUNT_OF(typeset); i++)
    if (strncmp(*text, typeset[i], strlen(typeset[i])) == 0) {
      *text += strlen(typeset[i]);
      return i ? ' ' : '-';
    }
  char next = *(*text)++;
  if (mark == CSV_COMMA && (next == '.' || next == ','))
    return next == '.' ? ',' : '.';
  return (char)(next == 'd' || next == 'D' ? 'e' : next);
}

double csv_parse_number(const char *text, csv_mark mark) {
  char plain[LONGEST] = "", *end = plain;
  while (*text && end < plain + LONGEST - 1)
    *end++ = next_character(&text, mark);
  char *digits = plain + strspn(plain, "+-"), *whole = digits + strspn(digits, DIGITS);
  char between = *whole;
  if (whole > digits && whole <= digits + GROUP && *digits != '0' && between &&
      strchr(",' ", between)) {
    for (; *whole == between && strspn(whole + 1, DIGITS) == GROUP; whole += GROUP)
      memmove(whole, whole + 1, strlen(whole));
    if (*whole && *whole != '.')
      return NAN;
  }
  /* strtod would also take "inf" and hexadecimals. */
  if (*text || !*plain || plain[strspn(plain, "0123456789.eE+-")])
    return NAN;
  double value = strtod(plain, &end);
  return *end ? NAN : value;
}

csv_mark csv_possible_marks(const char *text) {
  if (!isnan(csv_parse_number(text, CSV_POINT)))
    return isnan(csv_parse_number(text, CSV_COMMA)) ? CSV_POINT : CSV_EITHER_MARK;
  struct in_addr address; /* 192.168.100.101 */
  return isnan(csv_parse_number(text, CSV_COMMA)) || inet_pton(AF_INET, text, &address) == 1
             ? CSV_NO_MARK
             : CSV_COMMA;
}
