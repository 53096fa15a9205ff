#include "bridges/command/printed_score.h"

#include "base/memory.h"
#include "bridges/command/printed_number.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS "0123456789"

enum { TAIL_BYTES = 1000000, DISK_BLOCK = 4096, SHOWN = 60 };

static bool is_in_word(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static int shown_length(const char *text) {
  return (int)smaller(strcspn(text, "\r\n"), SHOWN);
}

static bool refuse_cut(const char *line, error *err) {
  return FAIL(err, STATUS_FAILED, "it breaks off within a number, at \"%.*s\"", shown_length(line),
              line);
}

/* The last that is not blank, from its first to its last mark. It is empty if there is none. */
static const char *last_line(const char *text, const char **end) {
  while (*end > text && isspace((unsigned char)(*end)[-1]))
    --*end;
  const char *line = *end;
  while (line > text && line[-1] != '\n' && line[-1] != '\r')
    line--;
  while (line < *end && isspace((unsigned char)*line))
    line++;
  return line;
}

static bool parse_last_line(const char *text, size_t size, bool may_be_cut, double *score,
                            error *err) {
  const char *end = text + size, *line = last_line(text, &end), *before = line;
  if (line == end)
    return FAIL(err, STATUS_FAILED, "it is empty");
  if (printed_number_read(line, score) != (size_t)(end - line))
    return FAIL(err, STATUS_FAILED,
                "its last line, \"%.*s\", is not one number with a decimal point as its only mark; "
                "if the score follows a word, set system.score_label",
                shown_length(line), line);
  return end < text + size ||
         !(may_be_cut || printed_number_lost_exponent(line, last_line(text, &before))) ||
         refuse_cut(line, err);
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

static const char *past_label(const char *found, const char *label) {
  return found + strlen(label) + strspn(found + strlen(label), " \t:=\"'");
}

/* The 2 of "loss 2 = 0.5". */
static bool is_index(const char *label_end, const char *number, size_t length) {
  const char *rest = number + length + strspn(number + length, " \t");
  double value;
  return is_in_word(label_end[-1]) && label_end + strspn(label_end, " \t") == number &&
         strspn(number, "-" DIGITS) == length && (*rest == '=' || *rest == ':') &&
         printed_number_read(rest + 1 + strspn(rest + 1, " \t"), &value);
}

static bool parse(const char *text, size_t size, const char *label, bool may_be_cut, double *score,
                  error *err) {
  if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
    return parse(text + 3, size - 3, label, may_be_cut, score, err);
  if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
    return FAIL(err, STATUS_FAILED, "it is UTF-16; have the program write UTF-8");
  if (!*label)
    return parse_last_line(text, size, may_be_cut, score, err);
  const char *found = find_last(text, size, label);
  if (!found)
    return FAIL(err, STATUS_FAILED, "it does not hold \"%s\"", label);
  const char *number = past_label(found, label);
  size_t length = printed_number_read(number, score);
  if (!length || !printed_number_is_whole(number, length) ||
      is_index(found + strlen(label), number, length))
    return FAIL(err, STATUS_FAILED, "no plain number follows the last \"%s\", in \"%.*s\"", label,
                shown_length(found), found);
  if (number + length < text + size)
    return true;
  const char *before = find_last(text, (size_t)(found - text), label);
  const char *earlier = before ? past_label(before, label) : "";
  return !(may_be_cut || printed_number_lost_fraction(number, earlier) ||
           printed_number_lost_exponent(number, earlier)) ||
         refuse_cut(found, err);
}

bool printed_score_parse(const char *text, size_t size, const char *label, double *score,
                         error *err) {
  return parse(text, size, label, false, score, err);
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
  /* A full disk, and a buffer that was never flushed, both end a file with a whole block. */
  bool may_be_cut = found.st_size % DISK_BLOCK == 0;
  ok = got >= 0 ? parse(text + skipped, (size_t)got - skipped, label, may_be_cut, score, err)
                : FAIL(err, STATUS_FAILED, "%s", strerror(errno));
  if (file >= 0)
    close(file);
  free(text);
  return ok;
}
