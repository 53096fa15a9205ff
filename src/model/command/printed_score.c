#include "model/command/printed_score.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "0123456789"

enum { TAIL_BYTES = 1000000, LONGEST_NUMBER = 400, SHOWN = 60 };

static bool is_in_word(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

/* Returns its length, or 0. Fortran writes exponents with a D, and from 100 on with no letter. */
static size_t read_number(const char *text, double *value) {
  char copy[LONGEST_NUMBER + 2] = "", *end;
  strncpy(copy, text, LONGEST_NUMBER);
  char *mark = copy + (*copy == '+' || *copy == '-');
  size_t mantissa = strspn(mark, DIGITS "."), added = 0;
  bool has_point = memchr(mark, '.', mantissa);
  mark += mantissa;
  if (mantissa && (*mark == 'D' || *mark == 'd')) {
    *mark = 'e';
  } else if (has_point && (*mark == '+' || *mark == '-') && strspn(mark + 1, DIGITS) == 3) {
    memmove(mark + 1, mark, strlen(mark) + 1);
    *mark = 'e';
    added = 1;
  }
  *value = strtod(copy, &end);
  size_t length = (size_t)(end - copy) - (end > mark ? added : 0);
  return isspace((unsigned char)*text) || length >= LONGEST_NUMBER ? 0 : length;
}

/* Not at the 1 of 1,5 or 1.2.3 or 1/2 or 12:30, nor at the inf of "infeasible". */
static bool ends_number(const char *rest) {
  return !is_in_word(*rest) &&
         !(*rest && strchr(",.:/'+-", *rest) && isdigit((unsigned char)rest[1]));
}

static int shown_length(const char *text) {
  return (int)smaller(strcspn(text, "\r\n"), SHOWN);
}

static bool parse_last_line(const char *text, size_t size, double *score, error *err) {
  const char *end = text + size;
  while (end > text && isspace((unsigned char)end[-1]))
    end--;
  if (end == text)
    return FAIL(err, STATUS_FAILED, "it is empty");
  const char *line = end;
  while (line > text && line[-1] != '\n' && line[-1] != '\r')
    line--;
  while (isspace((unsigned char)*line))
    line++;
  return read_number(line, score) == (size_t)(end - line) ||
         FAIL(err, STATUS_FAILED,
              "its last line, \"%.*s\", is not one number with a decimal point as its only mark; "
              "if the score follows a word, set system.score_label",
              shown_length(line), line);
}

/* As a whole word, so that "loss" is not found in "val_loss". */
static const char *find_last(const char *text, size_t size, const char *label) {
  size_t length = strlen(label);
  for (size_t end = size; end >= length; end--) {
    const char *start = text + end - length;
    if (strncasecmp(start, label, length) == 0 &&
        !(start > text && is_in_word(start[-1]) && is_in_word(*start)) &&
        !(is_in_word(text[end - 1]) && is_in_word(text[end])))
      return start;
  }
  return NULL;
}

bool printed_score_parse(const char *text, size_t size, const char *label, double *score,
                         error *err) {
  if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
    return printed_score_parse(text + 3, size - 3, label, score, err);
  if (!*label)
    return parse_last_line(text, size, score, err);
  const char *found = find_last(text, size, label);
  if (!found)
    return FAIL(err, STATUS_FAILED, "it does not hold \"%s\"", label);
  const char *number = found + strlen(label);
  number += strspn(number, " \t:=\"'");
  size_t length = read_number(number, score);
  return (length && ends_number(number + length)) ||
         FAIL(err, STATUS_FAILED, "no plain number follows the last \"%s\", in \"%.*s\"", label,
              shown_length(found), found);
}

bool printed_score_read(const char *path, const char *label, double *score, error *err) {
  /* O_NONBLOCK, since a named pipe would never open. */
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat found = {0};
  bool ok = file >= 0 && fstat(file, &found) == 0;
  size_t size = smaller((size_t)found.st_size, TAIL_BYTES);
  char *text = allocate(size + 1, 1);
  ssize_t got = ok ? pread(file, text, size, found.st_size - (off_t)size) : -1;
  /* A line that was cut short could read as another number. */
  size_t skipped = (size_t)found.st_size > size ? strcspn(text, "\n") : 0;
  ok = got >= 0 ? printed_score_parse(text + skipped, (size_t)got - skipped, label, score, err)
                : FAIL(err, STATUS_FAILED, "%s", strerror(errno));
  if (file >= 0)
    close(file);
  free(text);
  return ok;
}
