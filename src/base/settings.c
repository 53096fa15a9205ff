#include "base/settings.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void value_destroy(setting_value *self) {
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
static void items_append(char **text, const setting_value *items, size_t count) {
  if (count == 1) {
    value_append(text, items);
  } else if (count) {
    char *rest = NULL;
    items_append(text, items, count / 2);
    items_append(&rest, items + count / 2, count - count / 2);
    text_append(text, ", %s", rest);
    free(rest);
  }
}

void value_append(char **text, const setting_value *self) {
  switch (self->type) {
  case VALUE_TABLE:
    text_append(text, "a table");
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
    items_append(text, self->items, self->count);
    text_append(text, "]");
  }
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

const char *key_within(const char *key, const char *table) {
  size_t length = strlen(table);
  return strncasecmp(key, table, length) == 0 && key[length] == '.' ? key + length + 1 : NULL;
}

void settings_destroy(setting_list *self) {
  for (size_t i = 0; i < self->count; i++) {
    free(self->items[i].key);
    free(self->items[i].origin);
    value_destroy(&self->items[i].value);
  }
  free(self->items);
  *self = (setting_list){0};
}

void settings_add(setting_list *self, const char *key, const char *origin, setting_value content) {
  *APPEND(self->items, self->count) = (setting){text_copy(key), text_copy(origin), content};
}

void settings_override(setting_list *self, const char *key, const char *origin,
                       setting_value content) {
  setting *old = settings_find(self, key);
  if (!old) {
    settings_add(self, key, origin, content);
    return;
  }
  free(old->origin);
  value_destroy(&old->value);
  old->origin = text_copy(origin);
  old->value = content;
}

setting *settings_find(const setting_list *self, const char *key) {
  setting *found = NULL;
  for (size_t i = 0; i < self->count; i++) {
    if (strcasecmp(self->items[i].key, key) != 0)
      continue;
    if (strcmp(self->items[i].key, key) == 0)
      return &self->items[i];
    found = found ? found : &self->items[i];
  }
  return found;
}
