#include "bridges/command/printed/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

enum { LONGEST_NUMBER = 400 };

static bool is_among(char c, const char *set) {
  return c && strchr(set, c);
}

static const char *past_sign(const char *text) {
  return text + is_among(*text, "+-");
}

static const char *past_blanks(const char *text) {
  return text + strspn(text, BLANKS);
}

static bool starts_digits(const char *text) {
  return is_among(text[*text == '.'], DIGITS);
}

/* Past the first of `starts`, which are divided by bars, that the text begins with; or NULL. */
static const char *past_any(const char *text, const char *starts) {
  for (size_t length; *starts; starts += length + (starts[length] == '|')) {
    length = strcspn(starts, "|");
    if (strncmp(text, starts, length) == 0)
      return text + length;
  }
  return NULL;
}

/* Fortran writes exponents with a D, and from 100 on with no letter. */
size_t printed_number_read(const char *text, double *value) {
  char copy[LONGEST_NUMBER + 2] = "", *end;
  strncpy(copy, text, LONGEST_NUMBER);
  char *mark = copy + is_among(*copy, "+-");
  size_t mantissa = strspn(mark, DIGITS "."), added = 0;
  bool has_point = memchr(mark, '.', mantissa);
  mark += mantissa;
  if (mantissa && is_among(*mark, "Dd")) {
    *mark = 'e';
  } else if (has_point && is_among(*mark, "+-") && strspn(mark + 1, DIGITS) == 3) {
    memmove(mark + 1, mark, strlen(mark) + 1);
    *mark = 'e';
    added = 1;
  }
  *value = strtod(copy, &end);
  size_t length = (size_t)(end - copy) - (end > mark ? added : 0);
  /* 0x1F is a code or an address. Only printf's %a, with its exponent, is a quantity. */
  bool is_code = strcspn(copy, "xX") < length && strcspn(copy, "pP") >= length;
  return isspace((unsigned char)*text) || length >= LONGEST_NUMBER || is_code ? 0 : length;
}

/* What may touch a number's end. So not the rest of 1.#IND, 1,5, 1/2, 12:30 or "infeasible". */
static bool is_boundary(const char *rest) {
  if (!*rest || is_among(*rest, " \t\r\n\f\v\b\x1b;|()[]{}<>\"%!=&\\`") ||
      past_any(rest, "+/-|+-|\u00B1|\u00B0|\u00B5|\u03BC|\u00C5|\u2502|\u2026|\u00A0|\u202F"))
    return true;
  if (*rest == '*')
    return !rest[1] || isspace((unsigned char)rest[1]);
  if (*rest == '-')
    return is_among(rest[1], "->") || isalpha((unsigned char)rest[1]);
  return is_among(*rest, ",.:/'") && !starts_digits(rest + 1) && rest[1] != '#';
}

/* 1 234.5 */
static bool has_more_groups(const char *text, size_t length) {
  const char *digits = past_sign(text), *rest = text + length;
  const char *next = past_any(rest, " |\u00A0|\u202F");
  return digits + strspn(digits, DIGITS) == rest && rest - digits <= 3 && *digits != '0' && next &&
         strspn(next, DIGITS) == 3;
}

/* 1.5 x 10^-3, 10 ** 3, 1 / 2 and 1.5 E-03 */
static bool has_factor(const char *rest) {
  const char *next = past_any(rest, "**|*|^|x|X|\u00D7|\u00B7|\u22C5");
  if (next && (past_any(rest, "**|^") ? starts_digits(past_sign(past_blanks(next)))
                                      : past_any(past_blanks(next), "10|1e|1E") != NULL))
    return true;
  return (is_among(*rest, "eEdD") && starts_digits(past_sign(rest + 1))) ||
         (*rest == '/' && starts_digits(past_blanks(rest + 1)));
}

/* 1.5 + 2i, as MATLAB and Julia print it. */
static bool has_imaginary_part(const char *rest) {
  double part;
  const char *number = past_blanks(past_sign(rest));
  size_t length = is_among(*rest, "+-") ? printed_number_read(number, &part) : 0;
  const char *end = length ? past_any(number + length, "im|i|j|*I|*i| I") : NULL;
  return end && !isalnum((unsigned char)*end);
}

bool printed_number_is_whole(const char *text, size_t length) {
  const char *rest = past_blanks(text + length);
  return is_boundary(text + length) && !has_more_groups(text, length) && !has_factor(rest) &&
         !has_imaginary_part(rest);
}

static bool has_fraction(const char *text) {
  const char *point = past_sign(text) + strspn(past_sign(text), DIGITS);
  return *point == '.' && starts_digits(point);
}

/* Its digits, or "". */
static const char *exponent_of(const char *text) {
  const char *mark = past_sign(text) + strspn(past_sign(text), DIGITS ".");
  return is_among(*mark, "eEdD") ? past_sign(mark + 1) : "";
}

bool printed_number_lost_fraction(const char *text, const char *earlier) {
  return has_fraction(earlier) && starts_digits(past_sign(text)) && !has_fraction(text) &&
         !*exponent_of(text);
}

/* A format that writes an exponent as small as 4 always writes one. */
bool printed_number_lost_exponent(const char *text, const char *earlier) {
  const char *before = exponent_of(earlier);
  return strspn(before, DIGITS) >= 2 && strtol(before, NULL, 10) <= 4 &&
         starts_digits(past_sign(text)) && strspn(exponent_of(text), DIGITS) < 2;
}
