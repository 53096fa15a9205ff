#include "optimise/evaluator.h"

#include "base/pcg.h"
#include "optimise/imports.h"
#include "optimise/stand_ins.h"

#include <stdlib.h>
#include <string.h>

/* A system may have randomness of its own, which no draw reveals. Scoring one point twice does.
 * After the first such repeat, they come in generations 7, 63, 511 and so on. */
enum { REPEAT_SPACING = 8 };

void evaluator_create(evaluator *self, const search_settings *settings) {
  *self = (evaluator){settings, .aim.weights = {*settings->system->objectives.signs}};
  point_archive_create(&self->archive, settings);
  answer_create(&self->answer, settings);
  feasibility_create(&self->feasibility, settings);
  output_scales_create(&self->scales, settings);
  points_create(&self->openings, settings, WITH_ALL & ~WITH_NOISE);
  const void *start = settings->space.start_values;
  answer_begin(&self->answer, start, feasibility_allows(&self->feasibility, start));
  /* Earlier evaluations take the place of a start that the job does not give. */
  if (settings->scores_start && self->answer.feasible &&
      (!settings->evaluations || settings->space.has_own_start))
    points_add_values(&self->openings, start, FROM_OPENING);
}

void evaluator_destroy(evaluator *self) {
  point_archive_destroy(&self->archive);
  answer_destroy(&self->answer);
  feasibility_destroy(&self->feasibility);
  output_scales_destroy(&self->scales);
  points_destroy(&self->openings);
}

void evaluator_bind(evaluator *self, archive *store, const void *stored) {
  ARCHIVE_MEMBERS(store, "cns/evaluator", MEMBER(self, search), MEMBER(self, generation),
                  MEMBER(self, opened), MEMBER(self, has_score), MEMBER(self, is_steady),
                  MEMBER(self, next_repeat), MEMBER(self, next_duel),
                  MEMBER(self, imports_refuted));
  point_archive_bind(&self->archive, store);
  output_scales_bind(&self->scales, store);
  answer_bind(&self->answer, store, stored);
  size_t objectives = self->settings->system->objectives.count;
  if (objectives) {
    archive_reals(store, "cns/aim/weights", self->aim.weights, objectives);
    archive_reals(store, "cns/aim/origin", self->aim.origin, objectives);
    archive_real(store, "cns/aim/level", &self->aim.level);
  }
  const field *part = self->settings->space.field;
  size_t shape[] = {self->openings.count, part->count};
  if (!store->loading) {
    archive_bind(store, "cns/evaluator/openings", part->type, 2, shape,
                 point_values(&self->openings, 0));
    return;
  }
  const array *found = archive_find(store, "cns/evaluator/openings");
  self->openings.count = 0;
  if (!found || found->rank != 2 || found->type != part->type || found->shape[1] != part->count ||
      self->opened < 0)
    archive_reject(store, "cns/evaluator/openings");
  for (size_t row = 0; found && !store->mismatch && row < found->shape[0]; row++)
    points_add_values(&self->openings, (const char *)found->data + row * part->bytes, FROM_OPENING);
}

uint64_t evaluator_key(const evaluator *self, int purpose, int64_t number) {
  return key_child(key_child(self->settings->key, (uint64_t)purpose), (uint64_t)number);
}

/* NULL unless the centre is feasible. The caller frees them. */
static void *values_of_centre(evaluator *self, double *const *centre) {
  const search_space *space = &self->settings->space;
  void *values = allocate(1, space->field->bytes);
  space_decode(space, centre[NUMBERS], centre[CHOICES], values);
  if (feasibility_allows(&self->feasibility, values))
    return values;
  free(values);
  return NULL;
}

void evaluator_propose(evaluator *self, double *const *centre, size_t places, batch *next) {
  point_table *points = &next->points;
  size_t opening = (size_t)self->opened + self->under_way[FROM_OPENING];
  while (opening < self->openings.count && points->count < places)
    points_append(points, &self->openings, opening++);
  const void *defender = answer_defender(&self->answer, self->generation);
  bool duel_is_due = self->generation >= self->next_duel && !self->under_way[FROM_DUEL];
  if (defender && duel_is_due && centre && points->count < places) {
    void *challenger = values_of_centre(self, centre);
    if (challenger) {
      points_add_values(points, defender, FROM_DUEL);
      points_add_values(points, challenger, FROM_DUEL);
    }
    free(challenger);
  }
  evaluator_screen(self, next, 0);
}

static bool keeps_archive(const evaluator *self) {
  return (self->settings->remembers || self->settings->surrogate) && !self->answer.noisy;
}

/* The archive has no residuals, and an import is only a claim until an opening has confirmed it. */
static bool archive_answers(const evaluator *self, const batch *next, size_t row, size_t known) {
  int64_t source = next->points.sources[row];
  return known != NO_POINT &&
         !((source == FROM_LOCAL || source == FROM_ERRORS) && next->wants_residuals) &&
         !(source == FROM_OPENING && self->archive.points.sources[known] == FROM_IMPORT);
}

static void look_up(const evaluator *self, batch *next, size_t row) {
  uint64_t digest = next->points.digests[row];
  size_t known = point_archive_find(&self->archive, digest);
  if (point_set_find(&next->fresh, digest) != NO_POINT)
    next->points.fates[row] = POINT_WAITING;
  else if (archive_answers(self, next, row, known))
    batch_settle(next, row, &self->archive.points, known);
  else
    point_set_add(&next->fresh, digest);
}

void evaluator_screen(const evaluator *self, batch *next, size_t first) {
  point_table *points = &next->points;
  bool needs_digests = keeps_archive(self);
  for (size_t row = first; needs_digests && row < points->count; row++)
    if (points->fates[row] == POINT_NEW) {
      points->digests[row] = point_digest(self->settings->space.field, point_values(points, row));
      point_set_foresee(&self->archive.index, points->digests[row]);
    }
  for (size_t row = first; row < points->count; row++) {
    points->searches[row] = self->search;
    points->generations[row] = self->generation;
    if (needs_digests && points->fates[row] == POINT_NEW && self->settings->remembers)
      look_up(self, next, row);
    next->new_count += points->fates[row] == POINT_NEW;
  }
}

bool evaluator_wants_repeat(const evaluator *self) {
  return !self->answer.noisy && self->generation >= self->next_repeat &&
         !self->under_way[FROM_REPEAT];
}

/* A repeat is of the last new point, whose row is its ticket. In a slot it holds back that point's
 * score, which a short run must not lose if it is the start's. */
void evaluator_complete(const evaluator *self, uint64_t key, batch *next) {
  point_table *points = &next->points;
  bool is_opening = self->settings->slots && next->new_count && *points->sources == FROM_OPENING;
  if (evaluator_wants_repeat(self) && next->new_count && !is_opening) {
    size_t last = points->count - 1;
    while (points->fates[last] != POINT_NEW)
      last--;
    size_t row = points_append(points, points, last);
    points->sources[row] = FROM_REPEAT;
    points->tickets[row] = (int64_t)last;
  }
  next->key = batch_is_for_models(next) ? key_child(key, UINT32_MAX)
                                        : evaluator_key(self, KEY_ROLLOUTS, self->generation);
  batch_plan(next);
}

void evaluator_meet_noise(evaluator *self) {
  answer *best = &self->answer;
  if (best->noisy)
    return;
  best->noisy = true;
  /* Unless a repeat has shown it to be steady, the best so far may have been luck. */
  bool has_start = isfinite(best->start_loss) || (size_t)self->opened < self->openings.count;
  if (self->search)
    answer_hold_after_restart(best);
  else if (self->settings->scores_start && (self->is_steady || has_start))
    answer_defend(best, self->is_steady ? answer_values(best) : best->start);
  /* The duels score the start from here on. */
  self->openings.count = smaller(self->openings.count, (size_t)self->opened);
}

static void add_pending(point_table *pending, const point_table *from) {
  for (size_t row = 0; row < from->count; row++)
    if (from->fates[row] == POINT_NEW)
      points_append(pending, from, row);
}

point_table evaluator_pending(const evaluator *self, const point_table *next) {
  point_table pending;
  points_create(&pending, self->settings, WITH_NUMBERS | WITH_VALUES | WITH_SOURCES);
  for (size_t slot = 0; slot < self->slot_count; slot++)
    if (&self->slots[slot].points != next)
      add_pending(&pending, &self->slots[slot].points);
  add_pending(&pending, next);
  return pending;
}

static void take_repeat(evaluator *self, const point_table *points, size_t row) {
  size_t first = (size_t)points->tickets[row];
  /* One failure in two is noise, unless there is a front, whose members it cannot flatter. */
  int failures = !isfinite(points->losses[first]) + !isfinite(points->losses[row]);
  if (failures == 2 || (failures && self->settings->system->objectives.count))
    return;
  bool agree = answer_take_repeat(&self->answer, points->losses[first], points->losses[row]);
  for (size_t i = 0; i < self->settings->constraints->output_count; i++)
    agree &= outputs_agree(point_outputs(points, first)[i], point_outputs(points, row)[i]);
  if (!agree)
    evaluator_meet_noise(self);
  self->is_steady |= agree;
  int64_t power = REPEAT_SPACING;
  while (power - 1 <= self->generation && power < INT64_MAX / REPEAT_SPACING)
    power *= REPEAT_SPACING;
  self->next_repeat = power - 1;
}

/* A point that breaks the constraints loses, as one that fails does. */
static double duel_loss(const point_table *points, size_t row) {
  return constraints_violation(points->settings->constraints, point_outputs(points, row))
             ? INFINITY
             : points->losses[row];
}

static void take_duel(evaluator *self, const point_table *points, size_t row) {
  self->next_duel = points->generations[row] + 1;
  if (points->searches[row] == self->search)
    answer_take_duel(&self->answer, duel_loss(points, row) - duel_loss(points, row + 1));
}

/* Scores that came from the file are struck from the batch as well. */
static bool check_imports(evaluator *self, point_rows openings) {
  point_table *points = openings.table;
  bool hold = true;
  for (size_t i = 0; i < openings.count && !self->answer.noisy; i++)
    hold &= imports_agree(&self->archive, points, openings.first + i);
  if (hold)
    return true;
  point_archive_drop_imports(&self->archive);
  self->imports_refuted = true;
  for (size_t row = 0; row < points->count; row++)
    if (points->fates[row] == POINT_KNOWN && points->sources[row] != FROM_LOCAL) {
      points->fates[row] = POINT_REJECTED;
      points->losses[row] = INFINITY;
    }
  return false;
}

static void take_new_points(evaluator *self, const batch *done) {
  const point_table *points = &done->points;
  bool keeps = keeps_archive(self);
  size_t best = 0;
  double least = INFINITY;
  for (size_t row = 0; keeps && row < points->count; row++)
    point_set_foresee(&self->archive.index, points->digests[row]);
  for (size_t i = 0; i < done->trial.rows; i++) {
    size_t row = done->listed[i];
    if (self->answer.noisy || points->sources[row] != FROM_REPEAT)
      point_archive_record(&self->archive, points, row, self->answer.noisy);
    if (points->sources[row] == FROM_DUEL || points->sources[row] == FROM_REPEAT)
      continue;
    if (keeps)
      point_archive_add(&self->archive, points, row);
    if (point_standing(points, row) < least)
      least = point_standing(points, best = row);
  }
  self->has_score |= least < INFINITY;
  if (least < INFINITY)
    answer_offer(&self->answer, points, best);
}

/* Another scale may put the answer outside a tolerance, or an earlier point inside it. */
static void rescale_outputs(evaluator *self, const point_table *scored) {
  const constraint_list *limits = self->settings->constraints;
  const point_table *recent = &self->archive.recent;
  answer *best = &self->answer;
  if (!limits->count || !output_scales_take(&self->scales, scored, best->noisy) || best->noisy)
    return;
  /* An answer that broke the constraints has no loss on record, and gives way to any that has. */
  if (isfinite(best->loss) && constraints_violation(limits, best->outputs) > 0)
    best->loss = constraints_standing(limits, 0, best->outputs);
  for (size_t row = 0; row < recent->count; row++)
    if (recent->sources[row] != FROM_IMPORT)
      answer_offer(best, recent, row);
}

void evaluator_take_aim(evaluator *self, aim next, point_table *members) {
  answer *best = &self->answer;
  bool is_noisy = best->noisy;
  self->aim = next;
  best->loss = INFINITY;
  best->noisy = best->held = NOT_HELD;
  point_table *const tables[] = {members, &self->archive.recent};
  for (size_t i = 0; i < 2; i++)
    for (size_t row = 0; row < tables[i]->count; row++) {
      aim_rank(&next, tables[i], row);
      /* Under noise only the members' outputs are more than one score. */
      if (!is_noisy || !members->count || tables[i] == members)
        answer_offer(best, tables[i], row);
    }
  best->noisy = is_noisy;
}

bool evaluator_take(evaluator *self, batch *done) {
  point_table *points = &done->points;
  point_rows openings = {points};
  size_t objectives = self->settings->system->objectives.count;
  if (objectives || self->settings->fits_models)
    strike_stand_ins(points, &self->archive.recent);
  for (size_t row = 0; objectives && row < points->count; row++)
    aim_rank(&self->aim, points, row);
  rescale_outputs(self, points);
  /* The evaluator's own points come first in a batch, but for a repeat, which comes last. */
  while (openings.count < points->count && points->sources[openings.count] == FROM_OPENING)
    answer_offer(&self->answer, points, openings.count++);
  self->opened += (int64_t)openings.count;
  if (done->drew)
    evaluator_meet_noise(self);
  if (points->count && points->sources[points->count - 1] == FROM_REPEAT)
    take_repeat(self, points, points->count - 1);
  if (openings.count < points->count && points->sources[openings.count] == FROM_DUEL)
    take_duel(self, points, openings.count);
  bool imports_hold = check_imports(self, openings);
  take_new_points(self, done);
  return imports_hold;
}

void evaluator_follow(evaluator *self, double *const *centre) {
  if (!answer_gives_way(&self->answer) || !centre)
    return;
  void *values = values_of_centre(self, centre);
  if (values) {
    memcpy(answer_values(&self->answer), values, self->settings->space.field->bytes);
    self->answer.feasible = true;
  }
  free(values);
}
