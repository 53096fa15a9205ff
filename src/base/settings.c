#include "base/settings.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void value_destroy(setting_value *self) {
  for (size_t i = 0; i < self->count; i++)
    value_destroy(&self->items[i]);
  free(self->items);
  free(self->text);
}

setting_value value_copy(const setting_value *self) {
  setting_value copy = *self;
  copy.text = self->text ? text_copy(self->text) : NULL;
  copy.items = self->count ? allocate(self->count, sizeof(setting_value)) : NULL;
  for (size_t i = 0; i < self->count; i++)
    copy.items[i] = value_copy(&self->items[i]);
  return copy;
}

/* Joins halves, since appending item by item takes quadratic time on a long list. */
static void items_append(char **text, const setting_value *items, size_t count,
                         void (*append)(char **, const setting_value *)) {
  if (count == 1) {
    append(text, items);
  } else if (count) {
    char *rest = NULL;
    items_append(text, items, count / 2, append);
    items_append(&rest, items + count / 2, count - count / 2, append);
    text_append(text, ", %s", rest);
    free(rest);
  }
}

void value_append(char **text, const setting_value *self) {
  switch (self->type) {
  case VALUE_TABLE:
    text_append(text, "%s", self->text ? self->text : "a table");
    break;
  case VALUE_FLAG:
    text_append(text, "%s", self->integer ? "true" : "false");
    break;
  case VALUE_INTEGER:
    text_append(text, "%" PRId64, self->integer);
    break;
  case VALUE_REAL:
    text_append(text, "%s", real_text(self->real).text);
    break;
  case VALUE_TEXT:
    text_append_quoted(text, self->text);
    break;
  case VALUE_LIST:
    text_append(text, "[");
    items_append(text, self->items, self->count, value_append);
    text_append(text, "]");
  }
}

void value_append_typed(char **text, const setting_value *self) {
  if (self->type == VALUE_LIST) {
    text_append(text, "[");
    items_append(text, self->items, self->count, value_append_typed);
    text_append(text, "]");
  } else if (self->type == VALUE_REAL) {
    text_append(text, "%s", typed_real_text(self->real).text);
  } else {
    value_append(text, self);
  }
}

bool value_is(const setting_value *self, const char *text) {
  char *written = self->text ? text_copy(self->text) : NULL;
  if (!written)
    value_append(&written, self);
  bool same = strcasecmp(written, text) == 0;
  free(written);
  return same;
}

double value_bound(const setting_value *self, double inward) {
  double near = self->real;
  if (self->type != VALUE_INTEGER)
    return near;
  bool is_above = near >= 0x1p63 || (int64_t)near > self->integer;
  bool is_below = !is_above && (int64_t)near < self->integer;
  return (inward < near ? is_above : is_below) ? nextafter(near, inward) : near;
}

void key_append(char **text, const char *key, size_t length) {
  static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  char *parts = text_format("%.*s", (int)length, key), *rest = parts;
  for (const char *part; (part = strsep(&rest, "."));) {
    if (*part && !part[strspn(part, bare)])
      text_append(text, "%s", part);
    else
      text_append_quoted(text, part);
    if (rest)
      text_append(text, ".");
  }
  free(parts);
}

/* Bernstein's hash. The mask clears the bit that tells the cases apart in ASCII. */
uint32_t key_hash(const char *key) {
  uint32_t hash = 0;
  for (; *key; key++)
    hash = 33 * hash + ((unsigned char)*key & ~0x20U);
  return hash;
}

const char *key_within(const char *key, const char *table) {
  size_t length = strlen(table);
  return strncasecmp(key, table, length) == 0 && key[length] == '.' ? key + length + 1 : NULL;
}

static void setting_destroy(setting *self) {
  free(self->key);
  free(self->origin);
  value_destroy(&self->value);
}

void settings_destroy(setting_list *self) {
  for (size_t i = 0; i < self->count; i++)
    setting_destroy(&self->items[i]);
  free(self->items);
  *self = (setting_list){0};
}

void settings_add(setting_list *self, const char *key, const char *origin, setting_value content) {
  *APPEND(self->items, self->count) =
      (setting){text_copy(key), text_copy(origin), content, .hash = key_hash(key)};
}

void settings_override(setting_list *self, const char *key, const char *origin,
                       setting_value content) {
  setting *old = settings_find(self, key);
  if (!old) {
    settings_add(self, key, origin, content);
    return;
  }
  old->replaces_table |= old->value.type == VALUE_TABLE;
  free(old->origin);
  value_destroy(&old->value);
  old->origin = text_copy(origin);
  old->value = content;
}

void settings_clear_table(setting_list *self, const char *table) {
  size_t kept = 0, length = strlen(table);
  for (size_t i = 0; i < self->count; i++)
    if (strncmp(self->items[i].key, table, length) == 0 && self->items[i].key[length] == '.')
      setting_destroy(&self->items[i]);
    else
      self->items[kept++] = self->items[i];
  self->count = kept;
}

/* Whether `key` is in an inner table that exists as it is spelt, and `alike` is in another. */
static bool is_in_other_table(const setting_list *self, const char *key, const char *alike) {
  const char *first = strchr(key, '.'), *last = strrchr(key, '.');
  if (first == last || strncmp(first, alike + (first - key), (size_t)(last - first)) == 0)
    return false;
  size_t length = (size_t)(last - key);
  for (size_t i = 0; i < self->count; i++)
    if (strncmp(self->items[i].key, key, length) == 0 && !self->items[i].key[length])
      return true;
  return false;
}

setting *settings_find(const setting_list *self, const char *key) {
  setting *found = NULL;
  uint32_t hash = key_hash(key);
  for (size_t i = 0; i < self->count; i++) {
    if (self->items[i].hash != hash || strcasecmp(self->items[i].key, key) != 0)
      continue;
    if (strcmp(self->items[i].key, key) == 0)
      return &self->items[i];
    if (!found && !is_in_other_table(self, key, self->items[i].key))
      found = &self->items[i];
  }
  return found;
}
