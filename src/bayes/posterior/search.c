#include "bayes/posterior/search.h"

#include "base/text.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own. The climbs that end in vain are as many as these evaluations buy. */
enum { FOR_RESTARTS = 1000, FEWEST_IN_VAIN = 2, MOST_IN_VAIN = 5, IN_VAIN_PER_MODE = 2 };
/* With more lesser modes than a few, the loss is rough. It is too rough for climbing after so many
 * evaluations of that, or so many lost climbs. */
enum { FEW_LESSER_MODES = 5, RETURNS = 4, SCOUTS_IF_ROUGH = 30, FOR_ROUGH = 15000 };
enum { MOST_LOST = 2, SHAPED_SCOUTS = 512, EXAMPLES_TO_SCOUT = 100 };
static const double far_below = 20; /* in nats, and one for each coordinate */

void search_create(mode_search *self, const posterior_settings *settings, scorer *model) {
  size_t d = model->prior->dimension;
  size_t slots = smaller(larger(settings->width / (d + 2), 1), MOST_CLIMBS_AT_ONCE);
  *self = (mode_search){settings, model, .slots = slots, .trails = {d + 1}};
  terrain_create(&self->ground, model, smaller(larger(settings->width / slots, 1), 8));
  self->modes = (mode_list){&self->ground, {component_size(d)}};
  self->scouts = (scout_list){&self->modes, settings->start, {d + 2}};
  for (size_t k = 0; k < slots; k++)
    climb_create(&self->climbs[k], &self->ground);
}

void search_destroy(mode_search *self) {
  for (size_t k = 0; k < self->slots; k++)
    climb_destroy(&self->climbs[k]);
  free(self->modes.table.values);
  free(self->scouts.table.values);
  free(self->trails.values);
  terrain_destroy(&self->ground);
}

static void bind_round(mode_search *self, archive *store) {
  ARCHIVE_MEMBERS(store, "posterior/search", MEMBER(self, begun), MEMBER(self, informed),
                  MEMBER(self, lost), MEMBER(self, in_vain), MEMBER(self, climbed),
                  MEMBER(self, returns), MEMBER(&self->scouts, latest), MEMBER(self, longest),
                  MEMBER(self, kind), MEMBER(self, scouts_owed), MEMBER(self, scouts_told),
                  MEMBER(self, scouts_sent), MEMBER(&self->ground, stand_in));
  archive_bind(store, "posterior/search/owed", DSML_I64, 1, &self->slots, self->owed);
  rows_bind(&self->scouts.table, store, "posterior/search/scouts");
  char *outer = store->prefix;
  bool is_possible =
      self->scouts_owed >= 0 && self->scouts_told >= 0 &&
      (size_t)self->scouts_owed <= SHAPED_SCOUTS + 2 * self->settings->width &&
      (self->kind != SCOUT_OPPOSITE || (size_t)self->scouts.latest < self->modes.table.count);
  for (size_t k = 0; k < self->slots && !store->mismatch; k++) {
    store->prefix = text_format("%sposterior/search/climb%zu/", outer ? outer : "", k);
    climb_bind(&self->climbs[k], store);
    free(store->prefix);
    store->prefix = outer;
    is_possible &= store->mismatch || (size_t)self->owed[k] <= climb_lacking(&self->climbs[k]);
  }
  if (!is_possible)
    archive_reject(store, "posterior/search/owed");
}

void search_bind(mode_search *self, archive *store) {
  archive_integer(store, "posterior/search/stage", &self->stage);
  if (self->stage == SEARCH_NOT_BEGUN)
    return;
  archive_integer(store, "posterior/search/is_cut_short", &self->is_cut_short);
  rows_bind(&self->modes.table, store, "posterior/search/modes");
  rows_bind(&self->trails, store, "posterior/search/trails");
  if (self->stage == SEARCH_UNDER_WAY)
    bind_round(self, store);
}

/* The climbs list their next points, and scouts fill the job's width. */
static void plan_round(mode_search *self, scout_kind kind, size_t scouts) {
  size_t climbing = 0;
  for (size_t k = 0; k < self->slots; k++)
    climbing += (size_t)(self->owed[k] = (int64_t)climb_lacking(&self->climbs[k]));
  self->kind = kind;
  self->scouts_owed = (int64_t)(round_up(climbing + scouts, self->settings->width) - climbing);
  self->scouts_told = 0;
}

void search_begin(mode_search *self) {
  self->stage = SEARCH_UNDER_WAY;
  self->ground.stand_in = scorer_stand_in(self->model);
  plan_round(self, SCOUT_LIKELY, self->model->prior->example_count ? EXAMPLES_TO_SCOUT : 2);
}

bool search_propose(const mode_search *self, error *err) {
  size_t d = self->model->prior->dimension;
  row_table list = {d};
  for (size_t k = 0; k < self->slots; k++) {
    self->model->trial.wants_residuals |= self->climbs[k].stage == CLIMB_FITS;
    double *point = rows_add(&list, (size_t)self->owed[k]);
    for (size_t i = 0; i < (size_t)self->owed[k]; i++)
      climb_point(&self->climbs[k], i, point + i * d);
  }
  double *point = rows_add(&list, (size_t)self->scouts_owed);
  for (size_t i = 0; i < (size_t)self->scouts_owed; i++)
    scouts_place(&self->scouts, (scout_kind)self->kind, (uint64_t)self->scouts_sent + i,
                 (size_t)self->scouts_told + i, point + i * d);
  bool ok = scorer_add(self->model, list.values, list.count, SIZE_MAX, err);
  free(list.values);
  return ok;
}

static size_t count_climbing(const mode_search *self) {
  size_t count = 0;
  for (size_t k = 0; k < self->slots; k++)
    count += self->climbs[k].stage != CLIMB_IDLE;
  return count;
}

/* Ends a climb that has found a mode, or has come to a known one, or is lost, or crawls far below.
 * True if it has found a notable one.
 */
static bool review(mode_search *self, climb *own) {
  double place[MOST_UNKNOWNS], d = (double)self->model->prior->dimension;
  if (own->stage == CLIMB_IDLE)
    return false;
  climb_place(own, place);
  size_t holder = modes_holder(&self->modes, place);
  bool is_known = holder < self->modes.table.count;
  bool is_below = own->least_depth > modes_depth(&self->modes) + far_below + d;
  bool crawls =
      is_below &&
      own->spent > FOR_RESTARTS / 2 + (int64_t)smaller(2 * (size_t)self->longest, FOR_RESTARTS);
  if (!is_known && !crawls && climb_lacking(own))
    return false;
  double best = modes_depth(&self->modes);
  bool is_new = !is_known && own->stage == CLIMB_FOUND && modes_add(&self->modes, own);
  self->longest = is_new && own->spent > self->longest ? own->spent : self->longest;
  self->returns = modes_depth(&self->modes) < best - 1
                      ? 0
                      : self->returns + (holder < modes_notable(&self->modes) && is_known);
  self->in_vain = is_new ? 0 : self->in_vain + 1;
  self->lost += !is_new && !is_known && !is_below;
  self->climbed += own->spent;
  holder = modes_holder(&self->modes, place);
  bool is_notable = holder < modes_notable(&self->modes);
  if (own->trail.count && is_notable)
    memcpy(rows_add(&self->trails, own->trail.count), own->trail.values,
           own->trail.count * own->trail.width * sizeof(double));
  climb_end(own);
  self->scouts.latest = is_new && is_notable ? (int64_t)holder : self->scouts.latest;
  return is_new && is_notable;
}

static bool is_rough(const mode_search *self) {
  return self->modes.table.count - modes_notable(&self->modes) > FEW_LESSER_MODES;
}

static bool wants_climb(const mode_search *self) {
  if (is_rough(self) && (double)self->returns >=
                            self->settings->effort * RETURNS * (double)modes_notable(&self->modes))
    return false;
  double climbing = (double)count_climbing(self), modes = (double)self->modes.table.count;
  double each = (double)self->climbed / fmax((double)self->begun - climbing, 1);
  double usual = fmin(fmax(FOR_RESTARTS / each, FEWEST_IN_VAIN), MOST_IN_VAIN);
  double needed = self->settings->effort * (usual + IN_VAIN_PER_MODE * fmax(modes - 1, 0));
  return (double)self->in_vain + climbing < round(needed) ||
         (modes && self->informed < FEWEST_IN_VAIN) || !(modes || climbing);
}

static bool begin_climb(mode_search *self, climb *own) {
  const prior *before = self->model->prior;
  double point[MOST_UNKNOWNS], loss;
  bool is_informed = self->modes.table.count;
  if (!scouts_choose(&self->scouts, !is_informed || self->informed % 2 || is_rough(self), point,
                     &loss))
    return false;
  /* A fit does not see log_prior, which may have modes of its own. */
  bool as_fit =
      self->model->residual_count && !(before->system->table.log_prior && self->begun % 2);
  bool is_costly = self->climbed > FOR_RESTARTS / FEWEST_IN_VAIN * self->begun;
  climb_begin(own, point, loss, as_fit,
              is_informed && is_costly ? modes_at(&self->modes, 0).factor : NULL);
  self->begun++;
  self->informed += is_informed;
  return true;
}

static void end_round(mode_search *self) {
  bool has_new = false;
  size_t d = self->model->prior->dimension;
  self->ground.stand_in = scorer_stand_in(self->model);
  for (size_t k = 0; k < self->slots; k++)
    has_new |= review(self, &self->climbs[k]);
  if (has_new) {
    plan_round(self, SCOUT_OPPOSITE, 12 + 5 * d);
    return;
  }
  size_t notable = modes_notable(&self->modes);
  int64_t begun = self->begun;
  self->is_cut_short =
      notable > MOST_MODES || self->lost >= MOST_LOST ||
      (is_rough(self) && (double)self->climbed > self->settings->effort * FOR_ROUGH);
  for (size_t k = 0; k < self->slots; k++)
    if (self->is_cut_short)
      climb_end(&self->climbs[k]);
    else if (self->climbs[k].stage == CLIMB_IDLE && wants_climb(self))
      begin_climb(self, &self->climbs[k]);
  if (count_climbing(self))
    plan_round(self, SCOUT_ANYWHERE, is_rough(self) && self->begun > begun ? SCOUTS_IF_ROUGH : 0);
  else if (!self->begun)
    plan_round(self, SCOUT_SHAPED, SHAPED_SCOUTS);
  else
    self->stage = SEARCH_ENDED;
}

void search_take(mode_search *self, const scored_point *points, size_t count) {
  const scored_point *next = points, *end = points + count;
  int64_t owed = 0;
  for (size_t k = 0; k < self->slots; k++) {
    for (; self->owed[k] && next < end; self->owed[k]--)
      climb_tell(&self->climbs[k], next++);
    owed += self->owed[k];
  }
  for (; next < end; self->scouts_owed--, self->scouts_told++, self->scouts_sent++)
    scouts_add(&self->scouts, next++);
  if (!owed && !self->scouts_owed)
    end_round(self);
}
