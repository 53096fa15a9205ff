/* What the rules of the upgrade work with. The engine's rule runs first, then the algorithm's, and
 * last the table in keys.c, so every rule sees the job as it was stored.
 *
 * A rule must bear with an array that is missing or has another shape: binding reports that later.
 * An array that nothing binds is gone after the next save, and needs no rule. */
#ifndef UPGRADE_RULES_H
#define UPGRADE_RULES_H

#include "base/archive.h"
#include "base/settings.h"

typedef struct {
  archive *stored;
  setting_list job; /* resolved, with the old release's defaults */
  char *loose_keys;
} old_run;

/* For [cns], the engine's rule adds the evaluations that had finished since the checkpoint. Their
 * cost is added to /progress, and they stay in the run's list of evaluations, but no round will
 * recall them: the optimiser's rule must take them in. Each array has a row per evaluation, in the
 * order in which they ended, and none exists if there are no such evaluations. */
#define AHEAD_POINTS "ahead/points"   /* float64, a row being all of the searched field */
#define AHEAD_SCORES "ahead/scores"   /* float64, with the system's own sign; may not be finite */
#define AHEAD_OUTPUTS "ahead/outputs" /* float64, a column per name in [constraints], or NAN */
#define AHEAD_DREW "ahead/drew"       /* int64: whether it drew random numbers */

/* From format 1. */
bool upgrade_engine(old_run *old, const char *run_folder, error *err);
void upgrade_cns(old_run *old);
void upgrade_dsml(old_run *old);
void upgrade_bayes(old_run *old);
bool upgrade_keys(old_run *old, error *err);

/* Then these supply what format 2 has gained since it began. They run on every archive, and so go
 * by the arrays that it lacks, without the job. */
void complete_dsml(old_run *old);
bool complete_posterior(old_run *old, error *err);

/* The job. A value is compared as its TOML without quotes: "false", "0.1" or "mixture". */
const setting_value *old_key(const old_run *old, const char *key);
bool old_key_is(const old_run *old, const char *key, const char *value);
/* Adds a key to LOOSE_KEYS, where the table in keys.c cannot say when. */
void old_loosen(old_run *old, const char *key);

/* The arrays. Data stays where it is until its own array is replaced or removed. */
/* NULL, with a *count of 0, unless the array has that type. */
void *old_values(const old_run *old, const char *name, dsml_type type, size_t *count);
/* A lone number of any type. */
double old_number(const old_run *old, const char *name, double fallback);
/* Replaces or adds an array, and returns its zeroed data. */
void *old_set(old_run *old, const char *name, dsml_type type, int rank, const size_t *shape);
/* The same for a lone number, which is DSML_F64 or DSML_I64. */
void old_set_number(old_run *old, const char *name, dsml_type type, double value);
/* The same, unless it exists. */
void old_default(old_run *old, const char *name, dsml_type type, double value);
/* The same for each of some names within a group, which blanks separate. */
void old_defaults(old_run *old, const char *group, const char *names, dsml_type type, double value);
/* The field that [cns] searches, or NULL. */
const array *old_point(const old_run *old);
/* Each takes an array, or a group with all that it holds. */
void old_remove(old_run *old, const char *name);
void old_rename(old_run *old, const char *from, const char *to);
/* Replaces the dump of a struct of doubles by GROUP/MEMBER. `members` names them in order. */
void old_unpack(old_run *old, const char *dump, const char *group, const char *members);
/* Adds a column of NAN to the history, unless it has one of that name. */
void old_add_column(old_run *old, const char *name);

#endif
