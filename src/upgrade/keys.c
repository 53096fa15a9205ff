/* The keys of a stored job that no longer mean what they did. */
#include "base/memory.h"
#include "base/text.h"
#include "format/toml.h"
#include "upgrade/rules.h"
#include "upgrade/upgrade.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
  RETIRED,    /* it is dropped from the job */
  NEW_DEFAULT /* it stays, in case the user wrote it; if not, today's default takes its place */
} change;

typedef struct {
  change kind;
  const char *key;   /* a * stands for a parameter's name */
  const char *value; /* NULL: whatever it is, and also if the key is new */
} changed_key;

static const changed_key changes[] = {
    {RETIRED, "parameters.*.typed"},
    {RETIRED, "system.tensor_types"},

    {RETIRED, "cns.adapt_scale"},
    {RETIRED, "cns.adapt_surrogate"},
    {RETIRED, "cns.auto_low_rank"},
    {RETIRED, "cns.centre_integers"},
    {RETIRED, "cns.early_scan"},
    {RETIRED, "cns.full_rate"},
    {RETIRED, "cns.repel"},
    {RETIRED, "cns.robust_noise"},
    {RETIRED, "cns.scale_by_start"},
    {RETIRED, "cns.side_searches"},
    {RETIRED, "cns.wait_for_gains"},
    {RETIRED, "cns.family", "mixture"},
    {RETIRED, "cns.update", "zscore"},
    {NEW_DEFAULT, "cns.costly"},
    {NEW_DEFAULT, "cns.descent"},
    {NEW_DEFAULT, "cns.max_samples"},
    {NEW_DEFAULT, "cns.remember"},
    {NEW_DEFAULT, "cns.samples"},
    {NEW_DEFAULT, "cns.score_start", "false"},
    {NEW_DEFAULT, "cns.surrogate"},

    {RETIRED, "dsml.mutate_parameters"},
    {RETIRED, "dsml.probe_lag"},
    {RETIRED, "dsml.tuner", "cns"},
    {RETIRED, "dsml.tuner", "rdsa-scaled"},
    {NEW_DEFAULT, "dsml.mu", "2"}, /* these follow from whether the race tests for a lag */
    {NEW_DEFAULT, "dsml.tau", "8"},
    {NEW_DEFAULT, "dsml.fixed_length", "6"},
    {NEW_DEFAULT, "dsml.fixed_length", "1"},
    {NEW_DEFAULT, "dsml.fixed_samples", "6"},
    {NEW_DEFAULT, "dsml.fixed_samples", "1"},
    {NEW_DEFAULT, "dsml.recover", "false"},
    {NEW_DEFAULT, "dsml.tuner_rate", "0.1"},

    {RETIRED, "inference.partial_rows"},
};

static bool is_retired(const setting *item) {
  if (item->value.type == VALUE_TABLE || item->has_quoted_dot)
    return false;
  for (const changed_key *each = changes; each < changes + COUNT_OF(changes); each++)
    if (each->kind == RETIRED && fnmatch(each->key, item->key, FNM_CASEFOLD) == 0 &&
        (!each->value || value_is(&item->value, each->value)))
      return true;
  return false;
}

/* What follows the table's key in an item that is directly within it; otherwise NULL. */
static const char *name_within(const setting *item, const setting *table) {
  size_t length = strlen(table->key);
  bool is_below = table->value.type == VALUE_TABLE && strncmp(item->key, table->key, length) == 0 &&
                  item->key[length] == '.';
  const char *name = is_below ? item->key + length + 1 : NULL;
  return name && (strchr(name, '.') != NULL) == item->has_quoted_dot ? name : NULL;
}

/* The item's whole key as TOML, in which a name with a dot must stay one part. */
static void append_key(char **text, const setting_list *job, const setting *item) {
  for (size_t i = (size_t)(item - job->items); i-- > 0;) {
    const char *name = name_within(item, &job->items[i]);
    if (name) {
      append_key(text, job, &job->items[i]);
      text_append(text, ".");
      text_append_quoted(text, name);
      return;
    }
  }
  key_append(text, item->key, strlen(item->key));
}

static bool needs_a_line(const setting_list *job, const setting *item) {
  for (size_t i = 0; item->value.type == VALUE_TABLE && i < job->count; i++)
    if (name_within(&job->items[i], item) && !is_retired(&job->items[i]))
      return false;
  return !is_retired(item);
}

/* A dotted key a line, in the order written, since that is the order of the parameters. */
static void store_without_retired(archive *stored, const char *name, const setting_list *job) {
  char *text = text_copy("");
  for (const setting *item = job->items; item < job->items + job->count; item++) {
    if (!needs_a_line(job, item))
      continue;
    char *line = NULL;
    append_key(&line, job, item);
    text_append(&line, item->value.type == VALUE_TABLE ? " = {}" : " = ");
    if (item->value.type != VALUE_TABLE)
      value_append_typed(&line, &item->value);
    text_append(&text, "%s\n", line);
    free(line);
  }
  archive_set_text(stored, name, text);
  free(text);
}

/* Without typed = true, a choice of 2.0 was stored as 2. */
static void loosen_untyped_choices(old_run *old) {
  for (const setting *item = old->job.items; item < old->job.items + old->job.count; item++) {
    if (fnmatch("parameters.*.choices", item->key, 0) != 0)
      continue;
    int table = (int)(strrchr(item->key, '.') - item->key);
    char *typed = text_format("%.*s.typed", table, item->key),
         *start = text_format("%.*s.start", table, item->key);
    if (!old_key_is(old, typed, "true"))
      old_loosen(old, item->key);
    if (!old_key_is(old, typed, "true") && old_key(old, start))
      old_loosen(old, start);
    free(typed);
    free(start);
  }
}

bool upgrade_keys(old_run *old, error *err) {
  loosen_untyped_choices(old);
  for (const changed_key *each = changes; each < changes + COUNT_OF(changes); each++)
    if (!each->value || old_key_is(old, each->key, each->value))
      old_loosen(old, each->key);
  archive_set_text(old->stored, LOOSE_KEYS, old->loose_keys);
  store_without_retired(old->stored, "job", &old->job);
  /* A saved search holds the job as its user wrote it, where nobody can edit it. */
  const char *text = archive_text(old->stored, "given_job");
  setting_list given = {0};
  bool ok = !text || toml_parse_own(text, &given, err);
  if (text && ok)
    store_without_retired(old->stored, "given_job", &given);
  settings_destroy(&given);
  return ok;
}
