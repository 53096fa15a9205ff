#include "store/kept_states.h"

#include "base/files.h"
#include "base/pcg.h"
#include "base/text.h"
#include "engine/stored_run.h"
#include "format/hdf5.h"
#include "model/lineage.h"
#include "model/opaque.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_GROUP "state/"

#define NOTE_FILE "run.note"
#define NOTE_FORMAT "format_version"

/* Unneeded files are removed once this much is new. The kernel then reuses their cache pages, which
 * makes writing several times as fast. */
static const double most_fresh_bytes = 30e6;
/* They also go once there are more than two rounds make, so that three is the most on disk. */
enum { ROUNDS_KEPT = 2, ALWAYS_KEPT = 48 };

static kept_state *entry_of(kept_states *self, uint64_t name) {
  for (size_t i = self->count; i-- > 0;)
    if (self->items[i].name == name)
      return &self->items[i];
  kept_state *added = APPEND(self->items, self->count);
  *added = (kept_state){name};
  return added;
}

/* The names of all the states that an archive refers to, for the caller to free. */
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

/* Of a matrix that the model builds. Its first axis may grow, as a record's does. */
static bool is_kept_in(const array *built, const archive *stored) {
  char *name = text_format(ANSWER_GROUP "%s", built->name);
  const array *old = archive_find(stored, name);
  free(name);
  return old && old->rank == built->rank &&
         !memcmp(old->shape + 1, built->shape + 1, (size_t)(built->rank - 1) * sizeof *old->shape);
}

/* Another run's answer is taken whole, so an edit to how the model is built would go unheeded. */
static bool check_shapes(const job *source, const archive *stored, error *err) {
  const simulator *system = source->system;
  char *path = state_path(system->states_folder, *state_name(system, source->start));
  state_file built;
  bool ok = state_file_open(&built, path, err);
  for (size_t i = 0; ok && i < built.contents.count; i++) {
    const array *item = &built.contents.arrays[i];
    if (item->rank > 1 && shape_count(item->rank, item->shape) && !is_kept_in(item, stored))
      ok = FAIL(err, STATUS_USAGE,
                "%s: start.from cannot be used: the model now builds %s, which that answer does "
                "not have in this shape",
                source->options.source, item->name);
  }
  state_file_close(&built);
  free(path);
  return ok;
}

bool kept_states_begin(const job *source, error *err) {
  const simulator *system = source->system;
  if (!opaque_begin(system, key_child(source->key, KEY_START), source->start, err))
    return false;
  if (!source->opaque_source)
    return true;
  stored_run other;
  bool ok = stored_run_open(&other, source->opaque_source, err) &&
            check_shapes(source, &other.contents, err) &&
            restore(system, &other.contents, *state_name(system, source->start), err);
  stored_run_close(&other);
  return ok;
}

static int64_t round_of(const archive *contents) {
  return (int64_t)archive_number(contents, "progress/rounds", 0);
}

/* A checkpoint holds its answer, so that file can be made again. */
static bool check_files(kept_states *self, const archive *stored, bool is_checkpoint, error *err) {
  size_t count;
  uint64_t *names = names_in(stored, &count);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    kept_state *entry = entry_of(self, names[i]);
    ok = entry->checkpoints || check_file(self->system, names[i], err) ||
         (is_checkpoint && names[i] == answer_name(stored) &&
          restore(self->system, stored, names[i], err));
    entry->checkpoints |= is_checkpoint;
  }
  free(names);
  return ok;
}

/* If the note is whole and later than the checkpoint, its arrays replace those of `stored`. */
static bool take_note(kept_states *self, archive *stored, const char *path) {
  state_file note;
  error unused;
  bool is_later = state_file_open(&note, path, &unused) && state_file_is_whole(&note) &&
                  archive_number(&note.contents, NOTE_FORMAT, 1) == stored->format &&
                  round_of(&note.contents) > round_of(stored) &&
                  check_files(self, &note.contents, false, &unused);
  archive later = {.loading = true,
                   .attributes = stored->attributes,
                   .attribute_count = stored->attribute_count,
                   .format = stored->format};
  for (size_t i = 0; is_later && i < note.contents.count; i++) {
    const array *item = &note.contents.arrays[i];
    memcpy(archive_add(&later, item->name, item->type, item->rank, item->shape), item->data,
           shape_count(item->rank, item->shape) * type_size(item->type));
  }
  if (is_later) {
    stored->attributes = NULL;
    stored->attribute_count = 0;
    archive_destroy(stored);
    *stored = later;
  }
  state_file_close(&note);
  return is_later;
}

static bool resume(kept_states *self, archive *stored, const char *note, bool *is_later,
                   error *err) {
  error cause;
  if (!archive_find(stored, ANSWER_GROUP NAME_FIELD))
    return true; /* it is of another job, which is reported later */
  if (!check_files(self, stored, true, &cause))
    return FAIL(err, STATUS_FAILED,
                "%s, and the run cannot go on without that state. Its answer is in the checkpoint, "
                "and start.from begins a new run from there",
                cause.message);
  *is_later = take_note(self, stored, note);
  return true;
}

static bool begin(const job *source, const char *note, error *err) {
  unlink(note);
  if (kept_states_begin(source, err))
    return true;
  err->status = STATUS_USAGE; /* as for any model that cannot be loaded */
  error_prefix(err, "%s", source->options.source);
  return false;
}

/* Lists the states that are there, and removes the drafts that a kill has left, and old tracebacks.
 */
static void list_files(kept_states *self, int64_t round) {
  DIR *listing = opendir(self->system->states_folder);
  for (const struct dirent *found; listing && (found = readdir(listing));) {
    char *ending;
    uint64_t name = strtoull(found->d_name, &ending, 16);
    if (strcmp(ending, STATE_ENDING) == 0)
      entry_of(self, name)->round = round;
    else if (strstr(ending, STATE_ENDING ".") == ending ||
             strstr(ending, NOTE_FILE ".") == ending || strstr(ending, TRACEBACK_ENDING))
      /* NOLINTNEXTLINE(*StdCLibraryFunctions): an open listing has a descriptor */
      unlinkat(dirfd(listing), found->d_name, 0);
  }
  if (listing)
    closedir(listing);
}

bool kept_states_open(kept_states *self, const job *source, archive *stored, bool *is_later,
                      error *err) {
  *is_later = false;
  if (!source->system->opaque)
    return true;
  self->system = source->system;
  char *note = path_join(source->states_folder, NOTE_FILE);
  bool ok = folder_make(source->states_folder, err) &&
            (stored ? resume(self, stored, note, is_later, err) : begin(source, note, err));
  free(note);
  if (ok)
    list_files(self, stored ? round_of(stored) : -1);
  return ok;
}

void kept_states_close(kept_states *self) {
  free(self->items);
}

static uint64_t name_at(const kept_states *self, const void *states, size_t index) {
  return *state_name(self->system, (const char *)states + index * self->system->state_bytes);
}

void kept_states_add(kept_states *self, const void *states, size_t count, int64_t round) {
  self->in_round = count + (round == self->round ? self->in_round : 0);
  self->widest = larger(self->widest, self->in_round);
  self->round = round;
  for (size_t i = 0; self->system && i < count; i++, self->fresh++)
    entry_of(self, name_at(self, states, i))->round = round;
}

bool kept_states_has(const kept_states *self, const void *states, size_t count) {
  error unused;
  for (size_t i = 0; self->system && i < count; i++)
    if (!check_file(self->system, name_at(self, states, i), &unused))
      return false;
  return true;
}

static bool is_crowded(const kept_states *self) {
  return self->count > larger(ROUNDS_KEPT * self->widest, ALWAYS_KEPT);
}

bool kept_states_are_many(const kept_states *self) {
  return is_crowded(self) || (double)self->fresh * (double)self->file_bytes > most_fresh_bytes;
}

bool kept_states_are_pinned(const kept_states *self) {
  return self->widest && !self->fresh && self->pinned && is_crowded(self);
}

/* What the round that is under way has made stays, since the journal may name it. */
static void remove_others(kept_states *self, const archive *contents) {
  size_t count;
  int64_t round = round_of(contents);
  uint64_t *names = names_in(contents, &count);
  for (size_t i = 0; i < count; i++)
    entry_of(self, names[i])->round = round;
  free(names);
  for (size_t i = self->count; i-- > 0;)
    if (!self->items[i].checkpoints && self->items[i].round < round) {
      char *path = state_path(self->system->states_folder, self->items[i].name);
      unlink(path);
      free(path);
      self->items[i] = self->items[--self->count];
    }
  self->fresh = self->pinned = 0;
  for (size_t i = 0; i < self->count; i++)
    self->pinned += self->items[i].round < round;
}

bool kept_states_note(kept_states *self, archive *contents, error *err) {
  char *path = path_join(self->system->states_folder, NOTE_FILE);
  *(int64_t *)archive_add(contents, NOTE_FORMAT, DSML_I64, 0, NULL) = FORMAT_VERSION;
  bool ok = state_file_write(contents, path, err);
  free(path);
  if (ok)
    remove_others(self, contents);
  return ok;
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

void kept_states_release(kept_states *self, const archive *contents) {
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
  remove_others(self, contents);
}
