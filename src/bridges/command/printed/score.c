#include "bridges/command/printed/score.h"

#include "bridges/command/printed/number.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static bool is_in_word(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static bool parse_last_line(const printed_tail *tail, double *score, error *err) {
  const char *text = tail->text, *end = text + tail->size, *line = printed_last_line(text, &end),
             *before = line;
  if (line == end)
    return FAIL(err, STATUS_FAILED, "it is empty");
  if (printed_number_read(line, score) != (size_t)(end - line))
    return FAIL(err, STATUS_FAILED,
                "its last line, \"%.*s\", is not one number with a decimal point as its only mark; "
                "if the score follows a word, set system.score_label, and if it is one of several "
                "numbers, system.columns",
                printed_shown_length(line), line);
  return end < text + tail->size ||
         !(tail->may_be_cut ||
           printed_number_lost_exponent(line, printed_last_line(text, &before))) ||
         printed_refuse_cut(line, err);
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

bool printed_score_parse(const printed_tail *tail, const char *label, double *score, error *err) {
  const char *text = tail->text;
  size_t size = tail->size;
  if (!*label)
    return parse_last_line(tail, score, err);
  const char *found = find_last(text, size, label);
  if (!found)
    return FAIL(err, STATUS_FAILED, "it does not hold \"%s\"", label);
  const char *number = past_label(found, label);
  size_t length = printed_number_read(number, score);
  if (!length || !printed_number_is_whole(number, length) ||
      is_index(found + strlen(label), number, length))
    return FAIL(err, STATUS_FAILED, "no plain number follows the last \"%s\", in \"%.*s\"", label,
                printed_shown_length(found), found);
  if (number + length < text + size)
    return true;
  const char *before = find_last(text, (size_t)(found - text), label);
  const char *earlier = before ? past_label(before, label) : "";
  return !(tail->may_be_cut || printed_number_lost_fraction(number, earlier) ||
           printed_number_lost_exponent(number, earlier)) ||
         printed_refuse_cut(found, err);
}
