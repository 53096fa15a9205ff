/* The rules for [dsml]. */
#include "base/memory.h"
#include "base/text.h"
#include "upgrade/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Format 2's values of tuner/phase, and the columns of the table of laps, then and now. */
enum { ALONE, SCORING_START, IN_LEG, LOOKING_AHEAD = 4 };
enum { LAPS = 8, OLD_ARMS = 5, ARMS = 2, ANCESTORS = 4 };

/* Gives an array, or each of a group, the values of another, unless it has its own. */
static void supply_copy(old_run *old, const char *from, const char *to) {
  size_t length = strlen(from);
  for (size_t i = 0, count = old->stored->count; i < count; i++) {
    array item = old->stored->arrays[i];
    if (strncmp(item.name, from, length) != 0 || !strchr("/", item.name[length]))
      continue;
    char *name = text_format("%s%s", to, item.name + length);
    if (!archive_find(old->stored, name))
      memcpy(old_set(old, name, item.type, item.rank, item.shape), item.data,
             shape_count(item.rank, item.shape) * type_size(item.type));
    free(name);
  }
}

/* The answer becomes every ancestor, and a best that is due to be verified. */
static void supply_recovery(old_run *old) {
  static const char *const states[] = {"dsml/ancestors/0", "dsml/ancestors/1", "dsml/ancestors/2",
                                       "dsml/other"};
  for (size_t i = 0; i < COUNT_OF(states); i++)
    supply_copy(old, "state", states[i]);
  old_defaults(old, "dsml", "returns parent_has_won", DSML_I64, 0);
  old_defaults(old, "dsml/ancestors", "sound barren depth", DSML_I64, 0);
  old_defaults(old, "dsml/verified", "best_mark first_mark next_check", DSML_F64, -INFINITY);
  old_defaults(old, "dsml/verified", "noisy is_start falls", DSML_I64, 0);
  old_defaults(old, "dsml/verified", "checks is_due", DSML_I64, 1);
  old_defaults(old, "dsml/verified", "patience", DSML_I64, 4);
}

/* A race goes on where it was. Its phase was implicit, and its table had room for five arms. */
static void upgrade_race(old_run *old) {
  double legs = old_number(old, "tuner/race/legs", 0);
  int phase = !old_number(old, "tuner/leg_cost", 0)         ? ALONE
              : legs < 0                                    ? SCORING_START
              : old_number(old, "tuner/race/look_ahead", 0) ? LOOKING_AHEAD
                                                            : IN_LEG;
  old_set_number(old, "tuner/phase", DSML_I64, phase);
  old_rename(old, "tuner/kind", "tuner/purpose");
  old_rename(old, "tuner/leg_cost", "tuner/race/leg_cost");
  old_rename(old, "tuner/race/arm_1", "tuner/race/challenger");
  old_set_number(old, "tuner/race/legs", DSML_I64, fmax(legs, 0));
  old_defaults(old, "tuner", "purpose lag race/look_ahead", DSML_I64, 0);
  size_t count;
  const double *wide = old_values(old, "tuner/race/laps", DSML_F64, &count);
  if (count != (size_t)LAPS * OLD_ARMS)
    return;
  old_rename(old, "tuner/race/laps", "wide_laps");
  double *laps = old_set(old, "tuner/race/laps", DSML_F64, 2, (size_t[]){LAPS, ARMS});
  for (size_t lap = 0; lap < LAPS; lap++)
    memcpy(laps + lap * ARMS, wide + lap * OLD_ARMS, ARMS * sizeof *laps);
}

/* The job may go on with the race or with RDSA, so both get the timescales that were in use. */
static void replace_tuner(old_run *old) {
  size_t count;
  const double *logs = old_values(old, "tuner/log_mu_tau", DSML_F64, &count);
  double mu = count == 2 ? round(exp(logs[0])) : old_number(old, "dsml/arm/mu", 1);
  double tau = count == 2 ? round(exp(logs[1])) : old_number(old, "dsml/arm/tau", 1);
  if (count != 2)
    memcpy(old_set(old, "tuner/log_mu_tau", DSML_F64, 1, (size_t[]){2}),
           (double[]){log(mu), log(tau)}, 2 * sizeof(double));
  old_defaults(old, "dsml/arm", "mu", DSML_I64, mu);
  old_defaults(old, "dsml/arm", "tau", DSML_I64, tau);
  old_defaults(old, "dsml/arm", "winner", DSML_I64, -1);
  old_defaults(old, "dsml/arm", "winner_key non_finite", DSML_I64, 0);
  old_defaults(old, "dsml/arm", "mean best spread horizon agreement", DSML_F64, NAN);
  old_defaults(old, "tuner",
               "has_start_score leg_cost cost next_race move from_afar stalled losses", DSML_I64,
               0);
  old_defaults(old, "tuner", "grace usual_fall", DSML_F64, 0);
  old_defaults(old, "tuner", "last_start", DSML_F64, -INFINITY);
  old_set_number(old, "tuner/leg_cost", DSML_I64, 0);
  supply_copy(old, "dsml/arm/mutation", "tuner/plus/mutation");
  supply_copy(old, "tuner/plus/mutation", "tuner/minus/mutation");
  supply_copy(old, "tuner/plus/mutation", "dsml/arm/mutation");
  supply_copy(old, "tuner/plus/mutation", "tuner/arm_1/mutation");
  if (!old_key(old, "parallel") || !old_key(old, "dsml.mutants"))
    return;
  /* There the race tunes the mutants too, and has other defaults. */
  old_defaults(old, "dsml/arm", "mutants", DSML_I64, old_key(old, "dsml.mutants")->real);
  old_add_column(old, "mutants");
  old_add_column(old, "critical_path");
  old_loosen(old, "dsml.mu\ndsml.tau\ndsml.mutants\ndsml.max_tau\ndsml.effective_size\n"
                  "dsml.lineage_rows\ndsml.fixed_length\ndsml.fixed_samples");
}

void upgrade_dsml(old_run *old) {
  bool lost_tuner =
      old_key_is(old, "dsml.tuner", "cns") || old_key_is(old, "dsml.tuner", "rdsa-scaled");
  /* Parameters that were not mutated never reached the system, so the job goes on without them. */
  if (!old_key_is(old, "dsml.mutate_parameters", "true"))
    settings_clear_table(&old->job, "parameters");
  if (lost_tuner)
    replace_tuner(old);
  if (archive_find(old->stored, "tuner/move"))
    upgrade_race(old);
  if (lost_tuner || !old_key_is(old, "dsml.recover", "true"))
    supply_recovery(old);
}

static bool has(const old_run *old, const char *name) {
  return archive_find(old->stored, name);
}

/* Replicas begin from the answer's values, of which none is tested. */
static void supply_learner(old_run *old) {
  static const char *const pairs[] = {"tuner/replicas/values", "tuner/replicas/members",
                                      "tuner/replicas/medians"};
  old_defaults(old, "tuner/reserves", "count strikes is_playing", DSML_I64, 0);
  old_default(old, "tuner/replicas/first_loss", DSML_F64,
              old_number(old, "tuner/leader_loss", NAN));
  old_default(old, "dsml/path_steps", DSML_I64, 0);
  if (has(old, "tuner/blends"))
    return;
  old_defaults(old, "tuner", "blends has_blends steps replicas/leaps", DSML_I64, 0);
  old_defaults(old, "tuner", "leader_loss replicas/median", DSML_F64, NAN);
  supply_copy(old, "state/lineage/parameters", "tuner/replicas/centre");
  size_t count;
  old_values(old, "state/lineage/parameters", DSML_F64, &count);
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    old_set(old, pairs[i], DSML_F64, 2, (size_t[]){2, count});
}

/* The oldest ancestor is kept twice, and the line counts as young. The rest starts from nothing. */
void complete_dsml(old_run *old) {
  if (has(old, "tuner/surveys"))
    supply_learner(old);
  if (has(old, "dsml/ancestors/depth") && !has(old, "dsml/ancestors/ages")) {
    supply_copy(old, "dsml/ancestors/2", "dsml/ancestors/3");
    old_set(old, "dsml/ancestors/ages", DSML_I64, 1, (size_t[]){ANCESTORS});
    old_defaults(old, "dsml/ancestors", "age wall wasted", DSML_I64, 0);
  }
  if (has(old, "tuner/move") && !has(old, "tuner/plateau/marks")) {
    old_set(old, "tuner/plateau/marks", DSML_F64, 1, (size_t[]){LAPS});
    old_defaults(old, "tuner/plateau", "count lap_end laps stint_end stints", DSML_I64, 0);
    old_defaults(old, "tuner/plateau", "mean squares bar", DSML_F64, 0);
    old_defaults(old, "dsml/collapse", "count borne_until", DSML_I64, 0);
    old_defaults(old, "dsml/collapse", "last change peak earlier_peak", DSML_F64, 0);
  }
  if (has(old, "state/lineage/name")) { /* an opaque state */
    old_defaults(old, "dsml/setbacks", "has_begun count wall is_due is_tested", DSML_I64, 0);
    old_default(old, "dsml/setbacks/since", DSML_F64, 0);
  }
}
