#include "engine/sweep.h"

#include "base/files.h"
#include "base/text.h"
#include "engine/parallel.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

enum { LONGEST_NAME = 120 };

static bool is_sweep_key(const char *key) {
  return strcasecmp(key, "sweep") == 0 || key_within(key, "sweep");
}

static bool check_axis(const sweep *self, const setting *item, error *err) {
  const setting_value *list = &item->value;
  const char *key = key_within(item->key, "sweep");
  if (!key)
    return FAIL(err, STATUS_USAGE, "%s: sweep is a table: write [sweep] with its keys below",
                item->origin);
  if (list->type != VALUE_LIST || !list->count)
    return FAIL(err, STATUS_USAGE, "%s: %s must be a list of values, as in [1, 2, 3]", item->origin,
                item->key);
  if (list->count > MOST_MEMBERS / self->count)
    return FAIL(err, STATUS_USAGE, "%s: the sweep has more than the limit of %d members",
                item->origin, MOST_MEMBERS);
  if (strcasecmp(key, "stop.wall_time") == 0 || strcasecmp(key, "run.members") == 0 ||
      key_within(key, "resources"))
    return FAIL(err, STATUS_USAGE, "%s: %s belongs to the whole sweep, and cannot vary",
                item->origin, key);
  for (size_t i = 0; i < self->axis_count; i++)
    if (strcasecmp(self->axes[i].key, key) == 0)
      return FAIL(err, STATUS_USAGE, "%s: %s is given twice", item->origin, item->key);
  json_t *seen = json_object();
  bool ok = true;
  for (size_t i = 0; ok && i < list->count; i++) {
    char *text = NULL;
    value_append(&text, &list->items[i]);
    if (list->items[i].type == VALUE_TABLE)
      ok = FAIL(err, STATUS_USAGE, "%s: %s lists a table; give each of its keys a list of its own",
                item->origin, item->key);
    else if (json_object_get(seen, text))
      ok = FAIL(err, STATUS_USAGE, "%s: %s lists %.80s twice", item->origin, item->key, text);
    json_object_set_new_nocheck(seen, text, json_true());
    free(text);
  }
  json_decref(seen);
  return ok;
}

/* Members that begin in a later start are as wide as those of the first. */
static void keep_width(sweep *self) {
  size_t stored = 0;
  for (size_t i = 0; i < self->count && !stored; i++) {
    sweep_member member;
    sweep_member_create(&member, self, i);
    stored = parallel_follows_ranks(&member.given) ? parallel_stored(member.folder) : 0;
    sweep_member_destroy(&member);
  }
  self->request.workers = stored ? stored : self->request.workers;
}

bool sweep_create(sweep *self, const job_request *request, const char *folder, error *err) {
  *self = (sweep){.request = *request, .folder = folder, .count = 1};
  for (size_t i = 0; i < request->given->count; i++) {
    const setting *item = &request->given->items[i];
    if (!is_sweep_key(item->key) || item->value.type == VALUE_TABLE)
      continue;
    if (!check_axis(self, item, err))
      return false;
    *APPEND(self->axes, self->axis_count) = (sweep_axis){key_within(item->key, "sweep"), item};
    self->count *= item->value.count;
  }
  if (self->axis_count && !request->fresh && parallel_follows_ranks(request->given))
    keep_width(self);
  return true;
}

void sweep_destroy(sweep *self) {
  free(self->axes);
}

const setting_value *sweep_value(const sweep *self, size_t member, size_t axis) {
  for (size_t later = self->axis_count - 1; later > axis; later--)
    member /= self->axes[later].list->value.count;
  const setting_value *list = &self->axes[axis].list->value;
  return &list->items[member % list->count];
}

char *sweep_value_text(const setting_value *chosen) {
  char *text = chosen->type == VALUE_TEXT ? text_copy(chosen->text) : NULL;
  if (!text)
    value_append(&text, chosen);
  return text;
}

/* A name that had to be altered ends with a checksum of the original, to keep it apart. */
static void make_safe(char **name) {
  uLong checksum = crc32(0, (const unsigned char *)*name, (uInt)strlen(*name));
  bool altered = strlen(*name) > LONGEST_NAME;
  if (altered)
    (*name)[LONGEST_NAME] = '\0';
  for (char *c = *name; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr("_-+.=,", *c)) {
      *c = '_';
      altered = true;
    }
  if (altered)
    text_append(name, "-%08lx", checksum);
}

/* Members are named by their values, so that lists can grow or be reordered between starts. */
void sweep_member_create(sweep_member *member, const sweep *self, size_t index) {
  *member = (sweep_member){.request = self->request, .name = text_copy("")};
  member->request.given = &member->given;
  member->request.is_swept = self->axis_count;
  for (size_t i = 0; i < self->request.given->count; i++) {
    const setting *item = &self->request.given->items[i];
    if (is_sweep_key(item->key))
      continue;
    settings_add(&member->given, item->key, item->origin, value_copy(&item->value));
    setting *copy = &member->given.items[member->given.count - 1];
    copy->has_quoted_dot = item->has_quoted_dot;
    copy->replaces_table = item->replaces_table;
  }
  for (size_t axis = 0; axis < self->axis_count; axis++) {
    const setting_value *chosen = sweep_value(self, index, axis);
    const char *key = self->axes[axis].key;
    settings_override(&member->given, key, self->axes[axis].list->origin, value_copy(chosen));
    char *text = sweep_value_text(chosen);
    text_append(&member->name, "%s%s=%s", axis ? "," : "", key, text);
    free(text);
  }
  make_safe(&member->name);
  member->folder =
      self->axis_count ? path_join(self->folder, member->name) : text_copy(self->folder);
  member->request.run_folder = member->folder;
}

void sweep_member_destroy(sweep_member *member) {
  settings_destroy(&member->given);
  free(member->name);
  free(member->folder);
}
