/* The rules for [cns]. The answer, the distribution, the restarts and every remembered point are
 * kept. A descent, the surrogate and the tasks in flight are not: those parts begin afresh. */
#include "optimise/local/standard_errors.h"
#include "upgrade/rules.h"

#include <string.h>

/* A family that the job no longer has goes on from its mean and its variance. */
static void upgrade_family(old_run *old) {
  const size_t least_for_low_rank = 201, most_for_low_rank = 10000;
  size_t count;
  old_values(old, "cns/family/last_step", DSML_F64, &count); /* the diagonal family's */
  bool by_zscore = old_key_is(old, "cns.update", "zscore");
  bool becomes_low_rank = old_key_is(old, "cns.family", "auto") &&
                          (by_zscore || old_key_is(old, "cns.update", "rank")) &&
                          count >= least_for_low_rank && count <= most_for_low_rank;
  bool was_mixture = old_key_is(old, "cns.family", "mixture");
  if (was_mixture || becomes_low_rank) {
    old_remove(old, "cns/family");
    old_remove(old, "cns/parameters");
  }
  if (was_mixture)
    old_loosen(old, "cns.components");
  if (was_mixture || by_zscore)
    old_loosen(old, "cns.rate");
  if (by_zscore) {
    old_loosen(old, "cns.restarts");
    old_loosen(old, "cns.max_effort");
  }
}

static void upgrade_counters(old_run *old) {
  double loss = old_number(old, "cns/answer/loss", INFINITY),
         ending = old_number(old, "cns/ending", 0);
  old_set_number(old, "cns/ending", DSML_I64,
                 ending == 1   ? SEARCH_CONVERGED
                 : ending == 2 ? SEARCH_DIVERGED
                               : GOES_ON);
  old_set_number(old, "cns/evaluator/has_score", DSML_I64,
                 old_number(old, "cns/restarts/record", INFINITY) != INFINITY);
  old_set_number(old, "cns/evaluator/is_steady", DSML_I64, isfinite(loss) != 0);
  old_rename(old, "cns/generations", "cns/evaluator/generation");
  old_rename(old, "cns/restarts/count", "cns/evaluator/search");
  old_rename(old, "cns/restarts/record", "cns/scan/record");
  old_rename(old, "cns/restarts/fruitless", "cns/scan/fruitless");
  old_rename(old, "cns/memo/stale", "cns/listing/stale");
  old_rename(old, "cns/memo/cursor", "cns/listing/cursor");
  old_unpack(old, "cns/answer/duel", "cns/answer", "gain square weight");
  old_set_number(old, "cns/answer/source", DSML_I64, FROM_CNS);
  old_set_number(old, "cns/answer/start_loss", DSML_F64, INFINITY);
  old_defaults(old, "cns", "answer/jitter report/sum report/best", DSML_F64, 0);
  old_defaults(old, "cns/evaluator", "opened next_repeat next_duel imports_refuted", DSML_I64, 0);
  old_defaults(old, "cns/report", "count finite found_new", DSML_I64, 0);
  old_defaults(old, "cns/listing", "stale cursor arrived", DSML_I64, 0);
  old_defaults(old, "cns", "scan/failures scan/arrived slots/fills", DSML_I64, 0);
}

/* The evaluations that had finished since the checkpoint; none under noise, which keeps no points.
 */
typedef struct {
  size_t count;
  const double *points, *scores, *outputs;
} later_points;

static later_points find_later(const old_run *old, size_t values, size_t outputs) {
  size_t counts[4];
  later_points later = {0, old_values(old, AHEAD_POINTS, DSML_F64, &counts[0]),
                        old_values(old, AHEAD_SCORES, DSML_F64, &counts[1]),
                        old_values(old, AHEAD_OUTPUTS, DSML_F64, &counts[2])};
  const int64_t *drew = old_values(old, AHEAD_DREW, DSML_I64, &counts[3]);
  bool usable = !old_number(old, "cns/answer/noisy", 0) && counts[0] == counts[1] * values &&
                counts[2] == counts[1] * outputs;
  for (size_t i = 0; i < counts[3]; i++)
    usable &= !drew[i];
  later.count = usable ? counts[1] : 0;
  return later;
}

static double sign_of_loss(const old_run *old) {
  return archive_find(old->stored, "history/reward") ? -1 : 1;
}

/* The memo had the sum of a rollout's scores, in the system's own sign. */
static void upgrade_memo(old_run *old, later_points later, size_t values, size_t width,
                         point_source source) {
  size_t count, sum_count, output_count;
  const uint64_t *digests = old_values(old, "cns/memo/points", DSML_I64, &count);
  const double *sums = old_values(old, "cns/memo/sums", DSML_F64, &sum_count);
  const double *outputs = old_values(old, "cns/memo/outputs", DSML_F64, &output_count);
  count = sum_count == count && output_count == count * width ? count : 0;
  size_t shape[] = {count + later.count, 1};
  double *losses = old_set(old, "cns/archive/loss", DSML_F64, 2, shape);
  uint64_t *new_digests = old_set(old, "cns/archive/digest", DSML_I64, 2, shape);
  int64_t *sources = old_set(old, "cns/archive/source", DSML_I64, 2, shape);
  old_set(old, "cns/archive/search", DSML_I64, 2, shape);
  double *new_outputs = old_set(old, "cns/archive/outputs", DSML_F64, 2, (size_t[]){*shape, width});
  const setting_value *steps = old_key(old, "cns.steps");
  double scores = steps && old_key_is(old, "cns.score", "mean") ? steps->real : 1;
  const field as_doubles = {.type = DSML_F64, .count = values};
  for (size_t row = 0; row < *shape; row++) {
    size_t i = row - count;
    double score = row < count ? sums[row] / scores : later.scores[i];
    losses[row] = isfinite(score) ? sign_of_loss(old) * score : INFINITY;
    new_digests[row] =
        row < count ? digests[row] : point_digest(&as_doubles, later.points + i * values);
    sources[row] = row < count ? source : FROM_CNS;
    for (size_t k = 0; k < width; k++)
      new_outputs[row * width + k] =
          row < count ? outputs[row * width + k] : later.outputs[i * width + k];
  }
}

/* The later points become openings, which the archive answers, so that they compete for the answer.
 * Without constraints only the best of them can win. */
static void add_openings(old_run *old, const array *state, bool doubts_answer, later_points later,
                         size_t width) {
  const field part = {.type = state->type, .count = shape_count(state->rank, state->shape)};
  const void *values = state->data;
  size_t first = 0, bytes = part.count * type_size(part.type);
  for (size_t i = 1; !width && i < later.count; i++)
    if (isfinite(later.scores[i]) &&
        !(sign_of_loss(old) * (later.scores[i] - later.scores[first]) >= 0))
      first = i;
  size_t count = width ? later.count : smaller(later.count, 1);
  char *openings = old_set(old, "cns/evaluator/openings", part.type, 2,
                           (size_t[]){count + doubts_answer, part.count});
  for (size_t i = 0; i < count * part.count; i++)
    field_write_real(&part, openings, i, later.points[first * part.count + i]);
  if (count + doubts_answer) /* so that they have their round, even if the budget is spent */
    old_set_number(old, "progress/mid_generation", DSML_I64, true);
  if (doubts_answer)
    memcpy(openings + count * bytes, values, bytes);
  if (!archive_find(old->stored, "cns/answer/start"))
    memcpy(old_set(old, "cns/answer/start", part.type, 1, &part.count), values, bytes);
}

/* The errors stay as they were, unless differences of two widths had disagreed. */
static void upgrade_errors(old_run *old) {
  if (old_number(old, "cns/fit/degrees_of_freedom", 0) < 1 ||
      (old_number(old, "cns/fit/is_rough", 0) && !old_number(old, "cns/fit/is_confirmed", 0)))
    old_remove(old, "cns/fit");
  else
    old_set_number(old, "cns/fit/state", DSML_I64, ERRORS_FOUND);
}

/* An equality's default tolerance was written into the job, and is now measured. */
static void loosen_tolerances(old_run *old) {
  for (const setting *item = old->job.items; item < old->job.items + old->job.count; item++)
    if (key_within(item->key, "constraints") && strcmp(strrchr(item->key, '.'), ".tolerance") == 0)
      old_loosen(old, item->key);
}

void upgrade_cns(old_run *old) {
  const array *state = old_point(old);
  if (!state)
    return;
  const array kept = *state; /* adding an array moves the list */
  size_t values = shape_count(kept.rank, kept.shape), width;
  old_values(old, "cns/answer/outputs", DSML_F64, &width);
  /* An imported point used to become the answer unconfirmed. */
  bool is_imported =
      !old_number(old, "cns/answer/noisy", 0) &&
      old_number(old, "cns/answer/loss", NAN) == old_number(old, "cns/memo/imported_loss", NAN);
  if (is_imported) {
    old_set_number(old, "cns/answer/loss", DSML_F64, INFINITY);
    old_set_number(old, "progress/target/proven", DSML_F64, NAN);
  }
  later_points later = find_later(old, values, width);
  upgrade_memo(old, later, values, width, is_imported ? FROM_IMPORT : FROM_CNS);
  add_openings(old, &kept, is_imported, later, width);
  upgrade_family(old);
  upgrade_counters(old);
  upgrade_errors(old);
  loosen_tolerances(old);
}
