/* One reader per type of option. */
#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/options_internal.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static void reject_value(options *self, const declaration *entry, const setting_value *given) {
  enum { SHOWN = 60 };
  char *shown = NULL;
  value_append(&shown, given);
  options_reject(self, entry->key, "must be %s, not %.*s%s", entry->accepts, SHOWN, shown,
                 strlen(shown) > SHOWN ? "..." : "");
  free(shown);
}

static bool is_number(const setting_value *given) {
  return (given->type == VALUE_INTEGER || given->type == VALUE_REAL) && !isnan(given->real);
}

static char *range_text(const char *noun, double min, double max) {
  if (isfinite(min) && isfinite(max))
    return text_format("%s from %s to %s", noun, real_text(min).text, real_text(max).text);
  if (isfinite(min))
    return text_format("%s of at least %s", noun, real_text(min).text);
  if (isfinite(max))
    return text_format("%s of at most %s", noun, real_text(max).text);
  return text_copy(noun);
}

double options_real(options *self, const char *key, double fallback, double min, double max,
                    const char *help) {
  const setting_value *given;
  declaration *entry =
      options_declare(self, key, range_text("a finite number", min, max), help, &given);
  double result = fallback;
  if (given && is_number(given) && isfinite(given->real) && given->real >= min &&
      given->real <= max)
    result = given->real;
  else if (given)
    reject_value(self, entry, given);
  if (isfinite(result))
    entry->resolved = text_copy(real_text(result).text);
  return result;
}

static bool whole_number(const setting_value *given, int64_t *result) {
  *result = given->integer;
  if (given->type != VALUE_REAL)
    return given->type == VALUE_INTEGER;
  if (!(fabs(given->real) < 0x1p63) || given->real != floor(given->real))
    return false;
  *result = (int64_t)given->real;
  return true;
}

int64_t options_integer(options *self, const char *key, int64_t fallback, int64_t min, int64_t max,
                        const char *help) {
  const setting_value *given;
  char *accepts = range_text("a whole number", min == INT64_MIN ? -INFINITY : (double)min,
                             max == INT64_MAX ? INFINITY : (double)max);
  declaration *entry = options_declare(self, key, accepts, help, &given);
  int64_t result = fallback, written;
  if (given && whole_number(given, &written) && written >= min && written <= max)
    result = written;
  else if (given)
    reject_value(self, entry, given);
  if (result >= min && result <= max)
    entry->resolved = text_format("%" PRId64, result);
  return result;
}

bool options_flag(options *self, const char *key, bool fallback, const char *help) {
  const setting_value *given;
  declaration *entry = options_declare(self, key, text_copy("true or false"), help, &given);
  bool result = fallback;
  if (given && given->type == VALUE_FLAG)
    result = given->integer;
  else if (given)
    reject_value(self, entry, given);
  entry->resolved = text_copy(result ? "true" : "false");
  return result;
}

static const char *read_text(options *self, const char *key, const char *fallback,
                             const char *accepts, const char *help, declaration **entry) {
  const setting_value *given;
  *entry = options_declare(self, key, text_copy(accepts), help, &given);
  const char *result = fallback;
  if (given && given->type == VALUE_TEXT)
    result = given->text;
  else if (given)
    reject_value(self, *entry, given);
  if (!result)
    return NULL;
  text_append_quoted(&(*entry)->resolved, result);
  return options_own(self, text_copy(result));
}

const char *options_text(options *self, const char *key, const char *fallback, const char *help) {
  declaration *entry;
  return read_text(self, key, fallback, "text in quotes", help, &entry);
}

const char *options_path(options *self, const char *key, const char *fallback, const char *help) {
  declaration *entry;
  const char *written = read_text(self, key, fallback, "a path in quotes", help, &entry);
  if (!written || !*written)
    return written;
  entry->file = options_own(self, path_join(self->folder, written));
  if (access(entry->file, R_OK) != 0)
    options_reject(self, key, "cannot be read: %s: %s", entry->file, strerror(errno));
  return entry->file;
}

int options_choice(options *self, const char *key, const char *choices, int fallback,
                   const char *help) {
  const setting_value *given;
  declaration *entry = options_declare(self, key, text_copy("one of"), help, &given);
  char *names = text_copy(choices), *rest = names;
  const char *chosen = "";
  int result = fallback, index = 0;
  bool found = false;
  for (const char *name; (name = strsep(&rest, "|")); index++) {
    text_append(&entry->accepts, "%s \"%s\"", index ? "," : "", name);
    bool matches = given && given->type == VALUE_TEXT && strcasecmp(given->text, name) == 0;
    if (!found && (matches || index == fallback)) {
      chosen = name;
      result = index;
      found = matches;
    }
  }
  if (given && !found)
    reject_value(self, entry, given);
  text_append_quoted(&entry->resolved, chosen);
  free(names);
  return result;
}

double options_duration(options *self, const char *key, const char *fallback, const char *help) {
  declaration *entry;
  const char *accepts = "a duration such as \"90s\", \"15m\", \"2h\" or \"1-12:00:00\"";
  const char *written = read_text(self, key, fallback, accepts, help, &entry);
  double seconds;
  if (written && duration_parse(written, &seconds))
    return seconds;
  if (written)
    reject_value(self, entry, &(setting_value){.type = VALUE_TEXT, .text = (char *)written});
  return INFINITY;
}

static bool is_text(const setting_value *given) {
  return given->type == VALUE_TEXT;
}

/* Numbers stand for their text in a list of words, as in ["sim", "-n", 4]. */
static bool is_word(const setting_value *given) {
  return is_text(given) || is_number(given);
}

static const setting_value *read_list(options *self, const char *key, const char *accepts,
                                      bool (*is_item)(const setting_value *), size_t *count,
                                      const char *help) {
  const setting_value *given;
  declaration *entry = options_declare(self, key, text_copy(accepts), help, &given);
  *count = 0;
  if (!given)
    return NULL;
  bool is_list = given->type == VALUE_LIST;
  const setting_value *items = is_list ? given->items : given;
  size_t length = is_list ? given->count : 1;
  for (size_t i = 0; i < length; i++)
    if (!is_item(&items[i])) {
      reject_value(self, entry, &items[i]);
      return NULL;
    }
  if (length)
    value_append(&entry->resolved, length == 1 && is_number(items) ? items : given);
  *count = length;
  return items;
}

const double *options_reals(options *self, const char *key, size_t *count, const char *help) {
  const setting_value *items =
      read_list(self, key, "a number or a list of numbers", is_number, count, help);
  double *reals = options_own(self, allocate(*count, sizeof *reals));
  for (size_t i = 0; i < *count; i++)
    reals[i] = items[i].real;
  return reals;
}

const char *const *options_texts(options *self, const char *key, size_t *count, const char *help) {
  const setting_value *items =
      read_list(self, key, "a list of texts in quotes", is_word, count, help);
  const char **texts = options_own(self, allocate(*count + 1, sizeof *texts));
  for (size_t i = 0; i < *count; i++) {
    char *word = is_text(&items[i]) ? text_copy(items[i].text) : NULL;
    if (!word)
      value_append(&word, &items[i]);
    texts[i] = options_own(self, word);
  }
  return texts;
}

const setting_value *options_value(options *self, const char *key, const char *help) {
  const setting_value *given;
  declaration *entry = options_declare(self, key, text_copy("a value"), help, &given);
  if (given)
    value_append_typed(&entry->resolved, given);
  return given;
}

void options_resolve(options *self, const char *key, const setting_value *value) {
  declaration *entry = self->declared + self->count - 1;
  while (strcmp(entry->key, key) != 0)
    entry--;
  free(entry->resolved);
  entry->resolved = NULL;
  if (value)
    value_append_typed(&entry->resolved, value);
}
