#include "bridges/command/printed/columns.h"

#include "bridges/command/printed/number.h"

#include <string.h>

typedef struct {
  const char *start, *end;
} span;

static bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

static size_t length_of(span text) {
  return (size_t)(text.end - text.start);
}

static span trimmed(span text) {
  while (text.start < text.end && is_blank(*text.start))
    text.start++;
  while (text.start < text.end && is_blank(text.end[-1]))
    text.end--;
  return text;
}

static span line_before(const printed_tail *tail, const char *end) {
  const char *start = printed_last_line(tail->text, &end);
  return (span){start, end};
}

/* As Python, NumPy, Julia and Mathematica print a list, or R a vector. */
static span unwrapped(span line) {
  for (const char *pair = "[](){}"; *pair; pair += 2)
    if (length_of(line) > 1 && *line.start == pair[0] && line.end[-1] == pair[1])
      return trimmed((span){line.start + 1, line.end - 1});
  bool is_indexed = length_of(line) > 4 && strncmp(line.start, "[1] ", 4) == 0;
  return trimmed((span){line.start + (is_indexed ? 4 : 0), line.end});
}

/* Returns how many numbers the line has, of which the first `room` are kept. `last` is the last
 * field, or else the first that is no number, and then the result is 0. */
static size_t read_fields(span line, size_t room, double *values, span *last) {
  span rest = *last = unwrapped(line);
  int separator = memchr(rest.start, ';', length_of(rest))   ? ';'
                  : memchr(rest.start, ',', length_of(rest)) ? ','
                                                             : ' ';
  size_t found = 0;
  for (; rest.start < rest.end; found++) {
    const char *end = rest.start;
    while (end < rest.end && (is_blank(*end) ? ' ' : *end) != separator)
      end++;
    *last = trimmed((span){rest.start, end});
    double value;
    if (!length_of(*last) || printed_number_read(last->start, &value) != length_of(*last))
      return 0;
    if (found < room)
      values[found] = value;
    rest = trimmed((span){end + (end < rest.end), rest.end});
  }
  return found;
}

size_t printed_columns_count(const printed_tail *tail) {
  span last;
  return read_fields(line_before(tail, tail->text + tail->size), 0, NULL, &last);
}

static bool is_cut(const printed_tail *tail, span line, span last) {
  span earlier;
  return last.end == tail->text + tail->size &&
         (tail->may_be_cut || (read_fields(line_before(tail, line.start), 0, NULL, &earlier) &&
                               printed_number_lost_exponent(last.start, earlier.start)));
}

bool printed_columns_parse(const printed_tail *tail, size_t count, double *values, error *err) {
  span line = line_before(tail, tail->text + tail->size), last;
  if (!length_of(line))
    return FAIL(err, STATUS_FAILED, "it is empty");
  size_t found = read_fields(line, count, values, &last);
  int shown = printed_shown_length(line.start), field = printed_shown_length(last.start);
  if (!found)
    return FAIL(err, STATUS_FAILED,
                "its last line, \"%.*s\", has \"%.*s\" where system.columns needs a number with a "
                "decimal point as its only mark",
                shown, line.start, length_of(last) < (size_t)field ? (int)length_of(last) : field,
                last.start);
  if (found != count)
    return FAIL(err, STATUS_FAILED,
                "its last line, \"%.*s\", has %zu number%s, and system.columns names %zu", shown,
                line.start, found, found == 1 ? "" : "s", count);
  return !is_cut(tail, line, last) || printed_refuse_cut(line.start, err);
}
