#include "bayes/emulation/descents.h"

#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on TUNED in tools/benchmarks/models/calibrations.py. */
enum { RESTARTS_IN_VAIN = 16, DRAWS_FOR_A_RESTART = 4 };
static const double foreseen = 0.5;                          /* a surprise */
static const double roughly_known = 0.15, well_known = 0.04; /* a model's doubt, in nats */
static const double most_unseen = 0.1; /* the chance that the next descent meets a new mode */
static const double far_below = 5;     /* in depths of a posterior */

enum { POINT, VISITS }; /* of a mode */

descents descents_create(const scored_points *scored) {
  return (descents){scored, {basin_size(scored->prior->dimension)}, {1}, {1}, {2}};
}

static row_table copy_of(const row_table *rows, size_t room) {
  row_table copy = {rows->width};
  rows_add(&copy, larger(rows->count, room));
  if ((copy.count = rows->count))
    memcpy(copy.values, rows->values, rows->count * rows->width * sizeof(double));
  return copy;
}

static basin view_of(const descents *self, size_t index) {
  return basin_view(self->scored, self->owners.values, rows_at(&self->rows, index), (int)index);
}

descents descents_copy(const descents *self) {
  descents copy = {self->scored,
                   copy_of(&self->rows, MOST_BASINS),
                   copy_of(&self->owners, 0),
                   copy_of(&self->seeds, 0),
                   copy_of(&self->modes, 0),
                   self->in_vain,
                   self->found};
  for (size_t b = 0; b < copy.rows.count; b++)
    copy.each[b] = view_of(&copy, b);
  return copy;
}

void descents_drop_models(descents *self) {
  for (size_t b = 0; b < MOST_BASINS; b++)
    loss_model_destroy(&self->each[b].model);
}

void descents_destroy(descents *self) {
  free(self->rows.values);
  free(self->owners.values);
  free(self->seeds.values);
  free(self->modes.values);
  *self = (descents){0};
}

void descents_bind(descents *self, archive *store) {
  rows_bind(&self->rows, store, EMULATION "basins");
  rows_bind(&self->owners, store, EMULATION "owners");
  rows_bind(&self->seeds, store, EMULATION "seeds");
  rows_bind(&self->modes, store, EMULATION "modes");
  archive_integer(store, EMULATION "in_vain", &self->in_vain);
  archive_integer(store, EMULATION "found", &self->found);
  bool is_sound =
      self->rows.count <= MOST_BASINS && self->owners.count == self->scored->points.count;
  for (size_t b = 0; b < self->rows.count; b++) {
    const basin_figures *is = view_of(self, b).is;
    is_sound &=
        is->components >= 1 && is->components <= MOST_COMPONENTS &&
        (is->state != BASIN_FOUND || (is->mode >= 0 && is->mode < (double)self->modes.count));
  }
  for (size_t k = 0; k < self->modes.count; k++) {
    double point = rows_at(&self->modes, k)[POINT];
    is_sound &= point >= 0 && point < (double)self->owners.count;
  }
  if (!is_sound)
    archive_reject(store, EMULATION "basins");
}

static basin *begin(descents *self, size_t index, double seed, const double *point) {
  basin *own = &self->each[index];
  self->rows.count = larger(self->rows.count, index + 1);
  loss_model_destroy(&own->model);
  *own = view_of(self, index);
  basin_begin(own, seed, point, 1);
  return own;
}

static double greatest_mass(const descents *self) {
  double most = -INFINITY;
  for (const basin *own = self->each; own < self->each + self->rows.count; own++)
    if (own->is->state == BASIN_FOUND)
      most = fmax(most, own->is->log_mass);
  return most;
}

/* Its points go to a basin whose model they can serve, or to none. */
static void drop(descents *self, basin *own, int heir) {
  for (size_t i = 0; i < self->owners.count; i++)
    if (self->owners.values[i] == own->index)
      self->owners.values[i] = heir;
  self->in_vain += own->is->state == BASIN_DESCENDS;
  own->is->state = BASIN_DROPPED;
}

static double *visits_of(const descents *self, const basin *own) {
  return rows_at(&self->modes, (size_t)own->is->mode) + VISITS;
}

/* Counts a descent that has come to its end. */
static void meet_mode(descents *self, basin *own) {
  size_t k = 0;
  while (k < self->modes.count && !(rows_at(&self->modes, k)[VISITS] &&
                                    basin_holds(own, (size_t)rows_at(&self->modes, k)[POINT])))
    k++;
  if (k == self->modes.count) {
    rows_add(&self->modes, 1)[POINT] = (double)own->model.best;
    self->in_vain = 0;
  }
  own->is->mode = (double)k;
  ++*visits_of(self, own);
}

static void merge(descents *self, basin *own, const basin *other) {
  double visits = 1;
  if (own->is->state == BASIN_FOUND) {
    visits = *visits_of(self, own);
    *visits_of(self, own) = 0;
  }
  *visits_of(self, other) += visits;
  drop(self, own, other->index);
}

static void judge(descents *self, basin *own) {
  const basin_figures *is = own->is;
  for (const basin *other = self->each; other < self->each + self->rows.count; other++)
    if (other != own && other->is->state == BASIN_FOUND && other->model.scored &&
        (is->state == BASIN_DESCENDS || is->points <= other->is->points) &&
        basin_leads_to(own, other)) {
      merge(self, own, other);
      return;
    }
  if (is->temperature > 1 || is->points < (double)loss_model_needs(self->scored))
    return;
  double depth = posterior_depth(self->scored->prior->dimension);
  if (greatest_mass(self) - is->log_mass > depth + 10 * is->doubt) {
    bool has_ended = is->state == BASIN_DESCENDS;
    drop(self, own, OF_NONE);
    if (has_ended)
      meet_mode(self, own);
  } else if (is->state == BASIN_DESCENDS && is->doubt < roughly_known) {
    own->is->state = BASIN_FOUND;
    self->found++;
    meet_mode(self, own);
  }
}

bool descents_follow(descents *self, bool is_final, uint64_t key, error *err) {
  const scored_points *all = self->scored;
  if (!self->rows.count && all->points.count && scored_is_possible(all, scored_highest(all)))
    begin(self, 0, SEED_ALL_DRAWS, rows_at(&all->points, scored_highest(all)));
  for (basin *own = self->each; own < self->each + self->rows.count; own++) {
    double points = own->is->points;
    if (own->is->state != BASIN_DROPPED && basin_fit(own) &&
        (own->is->points != points || is_final) &&
        !basin_follow(own, is_final, key_child(key, (uint64_t)own->index), err))
      return false;
  }
  for (basin *own = self->each; own < self->each + self->rows.count; own++)
    if (own->is->state != BASIN_DROPPED && own->model.scored)
      judge(self, own);
    else if (own->is->state == BASIN_DESCENDS && basin_is_barren(own))
      drop(self, own, OF_NONE);
  return true;
}

/* From a little to 1, as a point is unlike what the known modes would have it be. */
static double surprise_at(const descents *self, size_t index) {
  const scored_facts *own = facts_of(self->scored, index);
  double least = 1, depth = 1 + self->scored->model->height - own->height;
  for (const basin *each = self->each; each < self->each + self->rows.count; each++)
    if (each->is->state == BASIN_FOUND && each->model.scored) {
      loss_forecast said =
          loss_model_forecast(&each->model, rows_at(&self->scored->points, index), 1);
      least = fmin(least, 5 * fabs(*said.losses - own->loss) / depth);
      loss_forecast_destroy(&said);
    }
  return 0.05 + least;
}

/* As in nearest-better clustering (Preuss, 2010), a good point that is far from all better ones is
 * likely to be on the way to another mode. */
static double promise_of(const descents *self, size_t index) {
  const scored_points *all = self->scored;
  double gap = INFINITY, drawn = 0, better = 0;
  for (size_t k = 0; k < self->seeds.count; k++)
    if (self->seeds.values[k] == (double)index)
      return 0;
  for (size_t k = 0; k < all->points.count; k++) {
    bool is_draw = self->owners.values[k] == OF_PRIOR;
    drawn += is_draw;
    if (facts_of(all, k)->height > facts_of(all, index)->height) {
      better += is_draw;
      gap = fmin(gap, scored_distance(all, index, k));
    }
  }
  return isfinite(gap) ? gap * (1.2 - better / drawn) * surprise_at(self, index) : 0;
}

/* Where a sign or an order may be changed, the other mode lies across the prior. */
static basin *begin_opposite(descents *self, size_t index) {
  const scored_points *all = self->scored;
  double point[MOST_UNKNOWNS];
  prior_to_normal(all->prior, rows_at(&all->points, scored_highest(all)), point);
  for (size_t j = 0; j < all->prior->dimension; j++)
    point[j] = -fmax(fmin(point[j], 2), -2);
  prior_from_normal(all->prior, point, point);
  *rows_add(&self->seeds, 1) = SEED_NONE;
  return begin(self, index, SEED_NONE, point);
}

size_t descents_ended(const descents *self, size_t *modes) {
  size_t ended = *modes = 0;
  for (size_t k = 0; k < self->modes.count; k++) {
    ended += (size_t)rows_at(&self->modes, k)[VISITS];
    *modes += rows_at(&self->modes, k)[VISITS] > 0;
  }
  return ended;
}

/* The share of descents that were alone in their modes is the chance that the next meets a new one
 * (Good, "The population frequencies of species", 1953). One such mode says nothing, since the
 * first always is; nor does one more far below, where a descent may only have stalled. */
bool descents_foretell_more(const descents *self) {
  const scored_points *all = self->scored;
  double level = all->model->height - far_below * posterior_depth(all->prior->dimension);
  size_t modes, lonely = 0, high = 0;
  for (size_t k = 0; k < self->modes.count; k++) {
    const double *mode = rows_at(&self->modes, k);
    lonely += mode[VISITS] == 1;
    high += mode[VISITS] == 1 && facts_of(all, (size_t)mode[POINT])->height > level;
  }
  return (high > 1 || lonely > 2) &&
         (double)lonely > most_unseen * (double)descents_ended(self, &modes);
}

bool descents_are_full(const descents *self) {
  size_t found = 0;
  for (size_t b = 0; b < self->rows.count; b++)
    found += view_of(self, b).is->state == BASIN_FOUND;
  return found == MOST_BASINS;
}

bool descents_are_settled(const descents *self) {
  return self->in_vain >= RESTARTS_IN_VAIN && !descents_foretell_more(self);
}

/* A draw that a known mode foresees will most likely lead there, so fresh draws come first. */
static basin *restart(descents *self) {
  const scored_points *all = self->scored;
  double level = all->model->height - posterior_depth(all->prior->dimension);
  size_t index = 0, seed = 0, drawn = 0;
  double most = 0;
  while (index < self->rows.count && self->each[index].is->state != BASIN_DROPPED)
    index++;
  if (!self->rows.count || index == MOST_BASINS || descents_are_settled(self))
    return NULL;
  if (!self->seeds.count)
    return begin_opposite(self, index);
  for (size_t i = 0; i < self->owners.count; i++) {
    double owner = self->owners.values[i];
    bool is_open = owner == OF_PRIOR ? scored_is_possible(all, i)
                                     : owner == OF_TRANSECT && facts_of(all, i)->height > level;
    drawn += owner == OF_PRIOR;
    double own = is_open ? promise_of(self, i) : 0;
    seed = own > most ? i : seed;
    most = fmax(most, own);
  }
  if (!(most > 0) ||
      (drawn <= DRAWS_FOR_A_RESTART * self->seeds.count && surprise_at(self, seed) < foreseen))
    return NULL;
  *rows_add(&self->seeds, 1) = (double)seed;
  return begin(self, index, (double)seed, rows_at(&self->scored->points, seed));
}

basin *descents_choose(descents *self, double doubt, restart_rule rule) {
  double top = greatest_mass(self);
  basin *neediest = NULL;
  for (basin *own = self->each; own < self->each + self->rows.count; own++) {
    double need = own->is->doubt * exp((own->is->log_mass - top) / 2);
    if (own->is->state == BASIN_DESCENDS)
      return own;
    if (own->is->state == BASIN_FOUND && need > doubt) {
      doubt = need;
      neediest = own;
    }
  }
  bool may_wait = !neediest || (rule == RESTART_SOON && doubt < well_known);
  basin *opened = rule != RESTART_NEVER && may_wait ? restart(self) : NULL;
  return opened ? opened : neediest;
}

basin *descents_highest(descents *self) {
  basin *found = NULL;
  for (basin *own = self->each; own < self->each + self->rows.count; own++)
    if (own->is->state != BASIN_DROPPED && own->model.scored &&
        (!found || facts_of(self->scored, own->model.best)->height >
                       facts_of(self->scored, found->model.best)->height))
      found = own;
  return found;
}

/* A descent that the budget has cut short counts if it has come high enough to matter. */
size_t descents_counted(const descents *self, basin *into) {
  const scored_points *all = self->scored;
  double depth = posterior_depth(all->prior->dimension);
  size_t count = 0;
  for (const basin *own = self->each; own < self->each + self->rows.count; own++) {
    if (own->is->state == BASIN_DROPPED || !own->model.scored)
      continue;
    bool is_high = facts_of(all, own->model.best)->height > all->model->height - depth;
    if (is_high ||
        (own->is->state == BASIN_FOUND && own->is->log_mass > greatest_mass(self) - depth))
      into[count++] = *own;
  }
  return count;
}

void descents_add_owner(descents *self, int owner) {
  size_t index = self->owners.count;
  double found = owner == OF_NEAREST ? 0 : owner, least = INFINITY;
  for (size_t i = 0; owner == OF_NEAREST && i < index; i++) {
    double other = self->owners.values[i];
    double gap = other >= 0 ? scored_distance(self->scored, i, index) : INFINITY;
    found = gap < least ? other : found;
    least = fmin(least, gap);
  }
  *rows_add(&self->owners, 1) = found;
}
