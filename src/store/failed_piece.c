#include "store/failed_piece.h"

#include "base/console.h"
#include "base/text.h"
#include "format/folder.h"
#include "format/hdf5.h"

static void append_range(char **text, const char *noun, int64_t first, int64_t last) {
  text_append(text, "%s%s", *text ? ", " : "", noun);
  if (first == last)
    text_append(text, " %lld", (long long)first);
  else
    text_append(text, "s %lld-%lld", (long long)first, (long long)last);
}

char *piece_describe(const piece *self) {
  trial part = piece_trial(self);
  char *text = NULL;
  int64_t row = part.rule.first_row, column = part.rule.first_column;
  if (part.row_ids)
    append_range(&text, part.row_noun, part.row_ids[0], part.row_ids[part.rows - 1]);
  else
    append_range(&text, part.row_noun, row, row + (int64_t)part.rows - 1);
  if (part.columns && part.column_noun)
    append_range(&text, part.column_noun, column, column + (int64_t)part.columns - 1);
  return text;
}

static void bind_bytes(archive *store, const char *name, const void *bytes, size_t size) {
  if (bytes)
    archive_bind(store, name, DSML_U8, 1, &size, (void *)bytes);
}

static void bind_shape(archive *store, trial *work, int64_t *rows) {
  trial_rule *rule = &work->rule;
  archive_integer(store, "rule/key", (int64_t *)&rule->key);
  ARCHIVE_MEMBERS(store, "rule", MEMBER(rule, lead_steps), MEMBER(rule, scores),
                  MEMBER(rule, shared_noise), MEMBER(rule, row_field), MEMBER(rule, first_row),
                  MEMBER(rule, first_column));
  archive_integer(store, "rows", rows);
}

static void bind_start(archive *store, const simulator *system, const trial *work, char *start) {
  state_bind(system, store, "start", start);
  if (work->rule.row_field == ROW_OF_CLOUD)
    state_bind(system, store, "average", start + system->state_bytes);
}

bool piece_save(const piece *self, const char *description, const char *folder, error *err) {
  const simulator *system = self->source->system;
  trial part = piece_trial(self);
  int64_t rows = (int64_t)part.rows;
  archive contents = {0};
  archive_set_text(&contents, "description", description);
  bind_shape(&contents, &part, &rows);
  bind_bytes(&contents, "recipe", self->source->spec.bytes, self->source->spec.size);
  bind_bytes(&contents, "row_values", part.row_values, part.rows * trial_row_bytes(&part, system));
  archive_bind(&contents, "lengths", DSML_I64, 1, &part.columns, (void *)part.lengths);
  if (part.row_ids)
    archive_bind(&contents, "row_ids", DSML_I64, 1, &part.rows, (void *)part.row_ids);
  if (part.rule.row_field != ROW_WHOLE_STATE)
    bind_start(&contents, system, &part, (void *)part.start);
  char *path = path_join(folder, FAILED_PIECE_FILE);
  folder_remove(folder, FAILED_PIECE_FILE);
  bool ok = hdf5_write(path, &contents, err);
  free(path);
  archive_destroy(&contents);
  return ok;
}

/* The data of a stored list, if it has that type and length. */
static const void *stored_list(archive *store, const char *name, dsml_type type, size_t length) {
  const array *found = archive_find(store, name);
  if (found && found->type == type && found->rank == 1 && found->shape[0] == length)
    return found->data;
  archive_reject(store, name);
  return NULL;
}

static size_t stored_length(const archive *store, const char *name) {
  const array *found = archive_find(store, name);
  return found ? found->shape[0] : 0;
}

static bool run_stored(archive *store, const simulator *system, error *err) {
  trial work = {.columns = stored_length(store, "lengths")};
  int64_t rows = 0;
  bind_shape(store, &work, &rows);
  if (rows < 1 || rows > INT32_MAX || work.rule.row_field < ROW_OF_CLOUD ||
      work.rule.row_field >= (int64_t)system->field_count)
    archive_reject(store, "rule");
  if (!archive_check(store, err))
    return false;
  work.rows = work.sums_stride = (size_t)rows;
  work.lengths = stored_list(store, "lengths", DSML_I64, work.columns);
  if (archive_find(store, "row_ids"))
    work.row_ids = stored_list(store, "row_ids", DSML_I64, work.rows);
  if (work.rule.row_field != ROW_NO_VALUES)
    work.row_values =
        stored_list(store, "row_values", DSML_U8, work.rows * trial_row_bytes(&work, system));
  const cloud_sample *samples = work.rule.row_field == ROW_OF_CLOUD ? work.row_values : NULL;
  for (size_t i = 0; samples && i < work.rows; i++)
    if ((size_t)samples[i].field >= system->lane_fields || samples[i].field != samples->field ||
        type_is_whole(system->fields[samples->field].type))
      archive_reject(store, "row_values");
  void *start = allocate_aligned(trial_start_bytes(&work, system), 1);
  if (work.rule.row_field != ROW_WHOLE_STATE)
    bind_start(store, system, &work, start);
  work.start = start;
  work.sums = allocate(work.rows * work.columns, sizeof(double));
  bool ok = archive_check(store, err) && trial_run(&work, system, err);
  free(work.sums);
  free(start);
  return ok;
}

bool piece_replay(const char *path, error *err) {
  archive store;
  if (!hdf5_read(path, &store, err))
    return false;
  size_t size = stored_length(&store, "recipe");
  model_spec stored = {(char *)stored_list(&store, "recipe", DSML_U8, size), size};
  const char *description = archive_text(&store, "description");
  bool ok = (stored.bytes && description) ||
            FAIL(err, STATUS_USAGE, "%s does not hold a piece of work", path);
  if (ok) {
    console_say("Replaying the piece that failed with: %s", description);
    loaded_system *loaded = spec_load(&stored, err);
    if (loaded && loaded->system->opaque && !simulator_keeps_folders(loaded->system))
      console_note("replaying unpickles a state in the run's folder, which can run any code");
    ok = loaded && run_stored(&store, loaded->system, err);
    loaded_system_close(loaded);
  }
  archive_destroy(&store);
  return ok;
}
