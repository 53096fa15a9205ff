#include "store/kept_states.h"

#include "base/files.h"
#include "base/pcg.h"
#include "base/text.h"
#include "engine/stored_run.h"
#include "model/lineage.h"
#include "model/opaque.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_GROUP "state/"

static const double most_unsaved_bytes = 2e9;
enum { MOST_UNSAVED = 2000 };

static kept_state *entry_of(kept_states *self, uint64_t name) {
  for (size_t i = self->count; i-- > 0;)
    if (self->items[i].name == name)
      return &self->items[i];
  kept_state *added = APPEND(self->items, self->count);
  *added = (kept_state){name};
  return added;
}

/* For the caller to free. */
static uint64_t *names_in(const archive *contents, size_t *count) {
  uint64_t *names = NULL;
  *count = 0;
  for (const array *item = contents->arrays; item < contents->arrays + contents->count; item++) {
    const char *ending = strstr(item->name, "/" NAME_FIELD);
    if (ending && strcmp(ending + 1, NAME_FIELD) == 0 && item->type == DSML_I64)
      for (size_t i = 0; i < shape_count(item->rank, item->shape); i++)
        *APPEND(names, *count) = ((const uint64_t *)item->data)[i];
  }
  return names;
}

static bool check_file(const simulator *system, uint64_t name, error *err) {
  char *path = state_path(system->states_folder, name);
  state_file file;
  bool ok = state_file_open(&file, path, err) &&
            (state_file_is_whole(&file) || FAIL(err, STATUS_FAILED, "%s is damaged", path));
  state_file_close(&file);
  free(path);
  return ok;
}

static uint64_t answer_name(const archive *contents) {
  return *(const uint64_t *)archive_find(contents, ANSWER_GROUP NAME_FIELD)->data;
}

/* Writes the answer of a checkpoint as a state's file. */
static bool restore(const simulator *system, const archive *stored, uint64_t name, error *err) {
  archive own = {0};
  for (const array *item = stored->arrays; item < stored->arrays + stored->count; item++) {
    const char *inner = item->name + strlen(ANSWER_GROUP);
    if (strncmp(item->name, ANSWER_GROUP, strlen(ANSWER_GROUP)) == 0 && !lineage_is_field(inner))
      archive_bind(&own, inner, item->type, item->rank, item->shape, item->data);
  }
  char *path = state_path(system->states_folder, name);
  bool ok = state_file_write(&own, path, err);
  free(path);
  archive_destroy(&own);
  return ok;
}

bool kept_states_begin(const job *source, error *err) {
  const simulator *system = source->system;
  if (!source->opaque_source)
    return opaque_begin(system, key_child(source->key, KEY_START), source->start, err);
  stored_run other;
  bool ok = stored_run_open(&other, source->opaque_source, err) &&
            restore(system, &other.contents, *state_name(system, source->start), err);
  stored_run_close(&other);
  return ok;
}

static bool check_files(kept_states *self, const archive *stored, error *err) {
  size_t count;
  uint64_t *names = names_in(stored, &count);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    kept_state *entry = entry_of(self, names[i]);
    ok = entry->checkpoints || check_file(self->system, names[i], err) ||
         (names[i] == answer_name(stored) && restore(self->system, stored, names[i], err));
    entry->checkpoints = 1;
  }
  free(names);
  if (ok)
    return true;
  error cause = *err;
  return FAIL(err, STATUS_FAILED,
              "%s, and the run cannot go on without that state. Its answer is in the checkpoint, "
              "and start.from begins a new run from there",
              cause.message);
}

/* Drafts are what a kill has left. */
static void list_files(kept_states *self, int64_t round) {
  DIR *listing = opendir(self->system->states_folder);
  for (const struct dirent *found; listing && (found = readdir(listing));) {
    char *ending;
    uint64_t name = strtoull(found->d_name, &ending, 16);
    if (strcmp(ending, STATE_ENDING) == 0)
      entry_of(self, name)->round = round;
    else if (strstr(ending, STATE_ENDING ".") == ending)
      unlinkat(dirfd(listing), found->d_name, 0);
  }
  if (listing)
    closedir(listing);
}

bool kept_states_open(kept_states *self, const job *source, const archive *stored, int64_t round,
                      error *err) {
  if (!source->system->opaque)
    return true;
  self->system = source->system;
  if (!folder_make(source->states_folder, err))
    return false;
  list_files(self, round);
  if (stored)
    return check_files(self, stored, err);
  if (kept_states_begin(source, err))
    return true;
  err->status = STATUS_USAGE; /* as for any model that cannot be loaded */
  error_prefix(err, "%s", source->options.source);
  return false;
}

void kept_states_close(kept_states *self) {
  free(self->items);
}

static uint64_t name_at(const kept_states *self, const void *states, size_t index) {
  return *state_name(self->system, (const char *)states + index * self->system->state_bytes);
}

void kept_states_note(kept_states *self, const void *states, size_t count, int64_t round) {
  for (size_t i = 0; self->system && i < count; i++, self->unsaved++)
    entry_of(self, name_at(self, states, i))->round = round;
}

bool kept_states_has(const kept_states *self, const void *states, size_t count) {
  error unused;
  for (size_t i = 0; self->system && i < count; i++)
    if (!check_file(self->system, name_at(self, states, i), &unused))
      return false;
  return true;
}

/* A checkpoint costs as much as making a few of them. */
bool kept_states_are_many(const kept_states *self) {
  return self->unsaved >= MOST_UNSAVED ||
         (self->unsaved >= 8 &&
          (double)self->unsaved * (double)self->file_bytes > most_unsaved_bytes);
}

bool kept_states_attach(kept_states *self, archive *contents, error *err) {
  if (!self->system)
    return true;
  const char *folder = self->system->states_folder;
  size_t count;
  uint64_t *names = names_in(contents, &count);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    char *path = state_path(folder, names[i]);
    ok = entry_of(self, names[i])->checkpoints ||
         (opaque_await(folder, path, err) && file_sync(path, err));
    free(path);
  }
  free(names);
  char *path = state_path(folder, answer_name(contents));
  ok = ok && file_sync(folder, err) && state_file_open(&self->answer, path, err);
  free(path);
  self->file_bytes = self->answer.size;
  const archive *own = &self->answer.contents;
  contents->prefix = ANSWER_GROUP;
  for (const array *item = own->arrays; ok && item < own->arrays + own->count; item++)
    archive_bind(contents, item->name, item->type, item->rank, item->shape, item->data);
  contents->prefix = NULL;
  return ok;
}

void kept_states_release(kept_states *self, const archive *contents, int64_t round) {
  state_file_close(&self->answer);
  if (!self->system || !contents)
    return;
  for (size_t i = 0; i < self->count; i++)
    self->items[i].checkpoints = (self->items[i].checkpoints & 1) << 1;
  size_t count;
  uint64_t *names = names_in(contents, &count);
  for (size_t i = 0; i < count; i++)
    entry_of(self, names[i])->checkpoints |= 1;
  free(names);
  for (size_t i = self->count; i-- > 0;)
    if (!self->items[i].checkpoints && self->items[i].round < round) {
      char *path = state_path(self->system->states_folder, self->items[i].name);
      unlink(path);
      free(path);
      self->items[i] = self->items[--self->count];
    }
  self->unsaved = 0;
}
