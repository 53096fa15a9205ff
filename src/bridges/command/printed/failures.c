#include "bridges/command/printed/failures.h"

#include "base/bytes.h"
#include "base/files.h"
#include "bridges/command/printed/lines.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>

/* A program that gives up says so near its end. */
enum { TAIL_BYTES = 128000, LONGEST_LINE = 400, MOST_LINES = 32 };

#define NUMBER "([-+]?[.]?[0-9]|[-+]?(nan|inf) *$)"
#define IS "[\"']? *[=:] *[\"']?"

/* What is a failure even as a warning. */
static const char gives_up[] =
    "(not|n't|fail(ed|s|ure) to|unable to) converge|\\b(no |non-?)convergence|\\bunconverged|"
    "convergence (was )?(not|fail)|\\bdiverged\\b|\\bg[ia]v(e|es|ing) up\\b|\\bblew up\\b|"
    "\\babort(ed|ing)\\b|\\babnormal(ly)? (end|exit|term)|\\bfatal\\b|\\bpremature|^traceback|"
    "segmentation fault|core dumped|(nan|divergence) (detected|encountered)|singular matrix|"
    "iterations? (limit )?exceeded|(converged|success)" IS "(false|no)\\b";
/* The word "error" counts as the tag of a message, and not as the name of a quantity. */
static const char reports_error[] =
    "(error|exception|failure)( #?[0-9]+)?( *[]:!*-]+ *[a-z'\"(/]|[]!* ]*$)|"
    "^[^a-z]*(error|exception) +[a-z]|\\bfailed\\b";
static const char is_quantity[] =
    "(error|failure)[a-z0-9_ ()]*" IS NUMBER "[^:]*$|[0-9] failed (step|attempt|tr)|"
    "failed( [a-z]+)?" IS "[0-9]";
/* A denial, or a recovery. */
static const char is_harmless[] =
    "\\b(0|no|zero|not|never|without) (fatal )?(error|fail|exception|diverge|abort)|"
    "(error|failure|failed|diverged|aborted|fatal)" IS
    "(0$|0[^.]|(false|none|null|no) *([,}\"]|$))|"
    "\\b(retrying|trying again|reducing|halving|cutting|falling back|continuing|ignored|ignoring|"
    "recovered)\\b";

/* For a line in lower case. */
static bool matches(size_t index, const char *line) {
  static const char *const texts[] = {gives_up, reports_error, is_quantity, is_harmless};
  static regex_t patterns[COUNT_OF(texts)];
  static bool is_compiled[COUNT_OF(texts)];
  if (!is_compiled[index])
    is_compiled[index] = regcomp(&patterns[index], texts[index], REG_EXTENDED | REG_NOSUB) == 0;
  return is_compiled[index] && regexec(&patterns[index], line, 0, NULL, 0) == 0;
}

bool line_says_failure(const char *line) {
  enum { GIVES_UP, REPORTS_ERROR, IS_QUANTITY, IS_HARMLESS };
  char lower[LONGEST_LINE + 1] = "";
  size_t letters = 0;
  for (size_t i = 0; i < LONGEST_LINE && line[i]; i++) {
    lower[i] = (char)tolower((unsigned char)line[i]);
    letters += lower[i] != 'e' && isalpha((unsigned char)lower[i]);
  }
  return letters &&
         (matches(GIVES_UP, lower) || (!strstr(lower, "warning") && matches(REPORTS_ERROR, lower) &&
                                       !matches(IS_QUANTITY, lower))) &&
         !matches(IS_HARMLESS, lower);
}

static uint64_t digest_of_words(char *line) {
  uint64_t digest = 0;
  for (const char *word; (word = strsep(&line, " \t"));)
    if (!strpbrk(word, "0123456789/"))
      digest = bytes_digest(digest, word, strlen(word));
  return digest;
}

size_t printed_failures_count(const char *folder, const char *const *names, size_t count) {
  uint64_t seen[MOST_LINES + 1];
  size_t lines = 0;
  for (size_t i = 0; i < count; i++) {
    printed_tail tail;
    error unused;
    char *path = path_join(folder, names[i]), *text = printed_tail_read(&tail, path, &unused);
    char *rest = text ? (char *)tail.text + tail.size - smaller(tail.size, TAIL_BYTES) : NULL;
    for (char *line; lines < MOST_LINES && (line = strsep(&rest, "\r\n"));) {
      if (!line_says_failure(line))
        continue;
      seen[lines] = digest_of_words(line);
      size_t first = 0;
      while (seen[first] != seen[lines])
        first++;
      lines += first == lines;
    }
    free(text);
    free(path);
  }
  return lines;
}
