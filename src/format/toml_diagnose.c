#include "format/toml_diagnose.h"

#include "base/memory.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

bool toml_screen(const char *text, size_t size, const char *source, error *err) {
  enum { MOST_DOTS = 256 };
  if (strlen(text) != size)
    return FAIL(err, STATUS_USAGE, "%s:1: this is UTF-16 or not text at all; save it as UTF-8",
                source);
  /* A list of numbers has commas between its dots, but a key
   * can hide commas in quotes, so only a comma outside them starts a new count. */
  size_t line = 1, dots = 0;
  char quote = 0;
  for (const char *c = text; *c; c++) {
    if (*c == '\n' || (*c == ',' && !quote)) {
      line += *c == '\n';
      dots = 0;
      quote = 0;
    } else if (quote == '"' && *c == '\\' && c[1] && c[1] != '\n') {
      c++;
    } else if (*c == quote || (!quote && (*c == '"' || *c == '\''))) {
      quote = (char)(quote ? 0 : *c);
    } else if (*c == '#' && !quote) {
      c += strcspn(c, "\n") - 1;
    } else if (*c == '.' && !quote && ++dots > MOST_DOTS) {
      return FAIL(err, STATUS_USAGE, "%s:%zu: a key has more than %d dotted parts", source, line,
                  MOST_DOTS);
    }
  }
  return true;
}

#define VALUE_IS(pattern) "=[ \t]*" pattern "[ \t\r]*(#.*)?$"

static const struct {
  const char *pattern, *cause;
} causes[] = {
    {"^[^#]*\xe2\x80[\x98\x99\x9c\x9d\x9e]", "curly quotes; use straight ones, \"like these\""},
    {"^[^#]*\xe2(\x80[\x93\x94]|\x88\x92)", "a typeset dash; use a plain minus, -"},
    {"^[^#]*\xc2\xa0", "a non-breaking space; use a plain one"},
    {"\r.", "lines end with a bare carriage return; save the file with LF or CRLF"},
    {VALUE_IS("(True|TRUE|False|FALSE|yes|no)"), "write true or false, in lower case"},
    {VALUE_IS("[-+]?[0-9]+(,[0-9]+)+"),
     "a comma in a number; write 1.5 for a fraction, 1000 or 1e3 for a count, [1, 5] for a list"},
    {"[=,[][ \t]*[-+]?(\\.[0-9]|[0-9]+\\.([^0-9]|$))",
     "a point needs a digit on both sides, as in 0.5 and 5.0"},
    {VALUE_IS("[0-9][0-9.:-]*( ?[smhd]|:[0-9]+|ms|min)"), "a duration needs quotes, as in \"90s\""},
    {"=[ \t]*\"[^\"]*\\\\[^\"\\\\]", "a backslash in double quotes; use / or single quotes"},
    {";[ \t\r]*$", "a semicolon; a line needs none"},
    {"^[ \t]*\\[[^]\"'#]*=", "a table's name cannot hold =; write [table], then key = value below"},
    {VALUE_IS(""), "the value is missing"},
    {VALUE_IS("[A-Za-z./][^\"'#]*"), "text needs quotes, \"like this\""},
    {"^[ \t]*```", "a Markdown fence; remove this line"},
    {"^[ \t]*(//|;|%)", "a comment begins with #"},
    {"^[ \t]*[A-Za-z_.]+[ \t]*:", "write key = value, with = in place of the colon"},
    {"^[ \t]*[A-Za-z][^=]*$", "expected key = value or [table]; a title or comment begins with #"},
};

const char *toml_likely_cause(const char *text, size_t line) {
  for (; line > 1 && strchr(text, '\n'); line--)
    text = strchr(text, '\n') + 1;
  char *copy = strndup(text, smaller(strcspn(text, "\n"), 200));
  const char *cause = NULL;
  for (size_t i = 0; copy && !cause && i < COUNT_OF(causes); i++) {
    regex_t pattern;
    if (regcomp(&pattern, causes[i].pattern, REG_EXTENDED | REG_NOSUB) != 0)
      continue;
    if (regexec(&pattern, copy, 0, NULL, 0) == 0)
      cause = causes[i].cause;
    regfree(&pattern);
  }
  free(copy);
  return cause;
}
