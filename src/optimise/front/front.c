#include "optimise/front/front.h"

#include "optimise/point_set.h"

#include <stdlib.h>

enum { COLUMNS = WITH_NUMBERS | WITH_CHOICES | WITH_VALUES | WITH_LOSSES | WITH_OUTPUTS };

/* By the number of objectives: a hypervolume takes far longer with each. Wide points have 32 MB. */
static const size_t most_members[MOST_OBJECTIVES + 1] = {0, 0, 4096, 4096, 4096, 1024, 512};
enum {
  MOST_VALUES = 4000000,
  LEAST_MEMBERS = 32,
  MOST_IN_NOISE = 256,
  FREEDOM_FOR_NOISE = 12,
  FAILURES_FORGIVEN = 2
};
/* Our own. The scales are measured again once these parts of the members have changed: in any
 * case, and if one lies so far outside them. */
static const double usual_change = 0.25, change_if_outside = 0.02, outside = 0.03;
static const double least_reference = 1.1, most_of_room = 0.7;
static const double same_value = 1e-7; /* on the scale */
/* A gain is little if it is under this part of its parent's worth. */
static const double little = 0.1;
/* In standard errors: how far within the constraints a member must be. */
static const double caution = 2;

static size_t capacity_of(const search_settings *settings) {
  size_t values = 2 * (settings->space.field->count + settings->outputs_told);
  return smaller(most_members[settings->system->objectives.count],
                 larger(MOST_VALUES / values, LEAST_MEMBERS));
}

double front_bytes(const search_settings *settings) {
  const double copies = 4, labels = 20;
  return (double)capacity_of(settings) * sizeof(double) *
         (copies * (double)(settings->space.field->count + settings->outputs_told) + labels);
}

void front_create(front *self, const search_settings *settings, const int64_t *is_noisy) {
  size_t most = capacity_of(settings), room = most + 1;
  *self = (front){settings,
                  is_noisy,
                  .scales = {&settings->system->objectives},
                  .most = most,
                  .reference = 2,
                  .scaled = allocate(room * MOST_OBJECTIVES, sizeof(double)),
                  .worths = allocate(room, sizeof(double)),
                  .misses = allocate(room, sizeof(int64_t)),
                  .repeats = allocate(room, sizeof(int64_t)),
                  .squares = allocate(room * settings->outputs_told, sizeof(double))};
  points_create(&self->members, settings, WITH_ALL & ~WITH_NOISE);
}

void front_destroy(front *self) {
  points_destroy(&self->members);
  free(self->scaled);
  free(self->worths);
  free(self->misses);
  free(self->repeats);
  free(self->squares);
}

void front_scale(const front *self, const double *outputs, double *scaled) {
  double room = most_of_room * (self->reference - 1);
  scaling_apply(&self->scales, outputs, scaled);
  for (size_t i = 0; i < front_width(self); i++)
    if (scaled[i] > 1)
      scaled[i] = 1 + room / (1 + room / (scaled[i] - 1));
}

static void scale_member(front *self, size_t member) {
  front_scale(self, point_outputs(&self->members, member),
              self->scaled + member * front_width(self));
}

void front_bind(front *self, archive *store) {
  size_t outputs = self->settings->outputs_told;
  ARCHIVE_MEMBERS(store, "cns/front", MEMBER(self, reference), MEMBER(self, admitted),
                  MEMBER(self, changes));
  scaling_bind(&self->scales, store);
  points_bind(&self->members, store, "cns/front", COLUMNS | WITH_SOURCES | WITH_TICKETS);
  if (self->members.count > self->most) {
    archive_reject(store, "cns/front/loss");
    self->members.count = 0;
  }
  size_t count = self->members.count;
  archive_reals(store, "cns/front/worths", self->worths, count);
  archive_bind(store, "cns/front/misses", DSML_I64, 1, &count, self->misses);
  archive_bind(store, "cns/front/repeats", DSML_I64, 1, &count, self->repeats);
  archive_bind(store, "cns/front/squares", DSML_F64, 2, (size_t[]){count, outputs}, self->squares);
  for (size_t member = 0; store->loading && member < count; member++)
    scale_member(self, member);
}

size_t front_find(const front *self, const void *values) {
  size_t member = self->members.count;
  while (member-- > 0 && !point_has_values(&self->members, member, values))
    ;
  return member;
}

size_t front_find_ticket(const front *self, int64_t ticket) {
  size_t member = self->members.count;
  while (member-- > 0 && self->members.tickets[member] != ticket)
    ;
  return member;
}

/* From the members whose means are nearest to the level. */
double front_noise(const front *self, size_t output, double level) {
  size_t width = self->settings->outputs_told, count = *self->is_noisy ? self->members.count : 0;
  double squares = 0, freedom = 0, reach = -1;
  while (freedom < FREEDOM_FOR_NOISE && reach < INFINITY) {
    double next = INFINITY;
    for (size_t member = 0; member < count; member++) {
      if (self->repeats[member] < 2)
        continue;
      double distance = fabs(point_outputs(&self->members, member)[output] - level);
      next = distance > reach ? fmin(next, distance) : next;
      squares += distance == reach ? self->squares[member * width + output] : 0;
      freedom += distance == reach ? (double)self->repeats[member] - 1 : 0;
    }
    reach = next;
  }
  return freedom ? sqrt(squares / freedom) : 0;
}

/* A lucky mean also shows too little noise, so that is also measured halfway to the limit. An
 * equality leaves no room, and needs only to be within the noise. */
double front_margin(const front *self, const constraint *limit, const double *outputs,
                    int64_t repeats) {
  double own = outputs[limit->output];
  double deviation = fmax(front_noise(self, limit->output, own),
                          front_noise(self, limit->output, (own + limit->limit) / 2));
  return (limit->is_equality ? -caution : caution) * deviation /
         sqrt((double)(repeats ? repeats : USUAL_REPEATS));
}

bool front_admits(const front *self, const double *outputs, int64_t repeats) {
  const constraint_list *limits = self->settings->constraints;
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++)
    if (!(constraint_excess(each, outputs) + front_margin(self, each, outputs, repeats) <= 0))
      return false;
  return true;
}

/* A member with few repeats is given the room that it will have with more. */
static bool may_stay(const front *self, size_t member) {
  return front_admits(self, point_outputs(&self->members, member),
                      self->repeats[member] > USUAL_REPEATS ? self->repeats[member] : 0);
}

static double measure_worth(front *self, size_t member) {
  return self->worths[member] = hypervolume_added(front_cloud(self), front_scaled(self, member));
}

/* A young front may be far short of its ends, so points beyond them count for more. */
static void rescale(front *self) {
  size_t count = self->members.count;
  scaling_measure(&self->scales, &self->members);
  self->reference = least_reference + pow((double)count + 1, -1 / (double)(front_width(self) - 1));
  for (size_t member = 0; member < count; member++)
    scale_member(self, member);
  for (size_t member = 0; member < count; member++)
    measure_worth(self, member);
  self->changes = 0;
}

/* The last member takes its place. */
static void drop(front *self, size_t member) {
  size_t last = --self->members.count, outputs = self->settings->outputs_told;
  points_copy(&self->members, member, &self->members, last, WITH_ALL);
  scale_member(self, member);
  self->worths[member] = self->worths[last];
  self->misses[member] = self->misses[last];
  self->repeats[member] = self->repeats[last];
  memmove(self->squares + member * outputs, self->squares + last * outputs,
          outputs * sizeof(double));
  self->changes++;
}

/* On the outputs themselves, since the scale may round two of them to one. */
static bool is_as_good(const front *self, const double *outputs, const double *other) {
  const objective_list *objectives = self->scales.objectives;
  for (size_t i = 0; i < objectives->count; i++)
    if (objectives->signs[i] * outputs[i] > objectives->signs[i] * other[i])
      return false;
  return true;
}

static bool is_beaten(const front *self, const double *outputs) {
  for (size_t member = 0; member < self->members.count; member++)
    if (is_as_good(self, point_outputs(&self->members, member), outputs))
      return true;
  return false;
}

/* Under noise a member is judged a standard error better than its mean. One that is all but the
 * same as a newer one goes too, unless it is an end of the front. */
static bool displaces(const front *self, size_t winner, size_t member) {
  const objective_list *objectives = self->scales.objectives;
  const double *own = point_outputs(&self->members, winner),
               *other = point_outputs(&self->members, member);
  if (winner == member || self->repeats[winner] < self->repeats[member])
    return false;
  for (size_t i = 0; i < objectives->count; i++) {
    double lag = objectives->signs[i] * (own[i] - other[i]);
    double doubt = self->repeats[member] && lag <= 0
                       ? front_noise(self, i, other[i]) / sqrt((double)self->repeats[member])
                       : 0;
    bool is_end = !(objectives->signs[i] * (other[i] - self->scales.best[i]) > 0);
    if (lag + doubt > (is_end ? 0 : same_value * fmin(self->scales.unit[i], self->scales.knee[i])))
      return false;
  }
  return true;
}

static bool is_displaced(const front *self, size_t member) {
  for (size_t other = 0; other < self->members.count; other++)
    if (displaces(self, other, member))
      return true;
  return false;
}

/* Returns the winner's place afterwards. */
static size_t drop_beaten(front *self, size_t winner) {
  const point_table *members = &self->members;
  for (size_t member = members->count; member-- > 0;)
    if (displaces(self, winner, member)) {
      drop(self, member);
      winner = winner == members->count ? member : winner;
    }
  return winner;
}

/* A worth rises when a neighbour goes, so the least is measured again before it decides. Members
 * with fewer repeats go first, and an end of the front last. Returns the worth that is lost. */
static double drop_least(front *self) {
  const int most_tries = 8;
  size_t least = NO_POINT;
  for (int tries = 0; tries < most_tries; tries++) {
    size_t before = least;
    least = 0;
    for (size_t member = 1; member < self->members.count; member++) {
      int64_t more = self->repeats[member] - self->repeats[least];
      least = more < 0 || (!more && self->worths[member] < self->worths[least]) ? member : least;
    }
    if (least == before)
      break;
    measure_worth(self, least);
    for (size_t i = 0; i < front_width(self); i++)
      self->worths[least] += front_scaled(self, least)[i] <= 0 && front_width(self) == 2;
  }
  double worth = self->worths[least];
  drop(self, least);
  return worth;
}

static void note_change(front *self, size_t member) {
  bool is_outside = false;
  for (size_t i = 0; i < front_width(self); i++)
    is_outside |= fabs(front_scaled(self, member)[i] - 0.5) > 0.5 + outside;
  if ((double)++self->changes >
      (is_outside ? change_if_outside : usual_change) * (double)self->members.count)
    rescale(self);
  else
    measure_worth(self, member);
}

static double offer(front *self, const void *values, const double *outputs, int64_t repeats,
                    const double *squares) {
  point_table *members = &self->members;
  size_t width = self->settings->outputs_told;
  if (!front_admits(self, outputs, repeats > USUAL_REPEATS ? repeats : 0))
    return 0;
  if (members->count == 1) {
    scaling_guess(&self->scales, outputs);
    scale_member(self, 0);
  }
  if (is_beaten(self, outputs))
    return 0;
  size_t own = points_add_values(members, values, FROM_INFILL);
  memcpy(point_outputs(members, own), outputs, width * sizeof *outputs);
  for (size_t i = 0; i < width; i++)
    self->squares[own * width + i] = repeats ? squares[i] : 0;
  members->losses[own] = 0;
  members->tickets[own] = ++self->admitted;
  self->misses[own] = 0;
  self->repeats[own] = repeats;
  scale_member(self, own);
  double gain = own ? measure_worth(self, own) : 0;
  note_change(self, drop_beaten(self, own));
  if (members->count > (*self->is_noisy ? smaller(self->most, MOST_IN_NOISE) : self->most))
    gain -= drop_least(self);
  return fmin(fmax(gain, 0), 1);
}

double front_offer(front *self, const void *values, const double *outputs) {
  return offer(self, values, outputs, 0, NULL);
}

/* Welford's update, for the count's last score. */
static void add_score(const front *self, const double *outputs, double count, double *means,
                      double *squares) {
  for (size_t i = 0; i < self->settings->outputs_told; i++) {
    double shift = outputs[i] - means[i];
    means[i] = count > 1 ? means[i] + shift / count : outputs[i];
    squares[i] += shift * shift * (count - 1) / count;
  }
}

double front_offer_again(front *self, const void *values, const double *scores, size_t count) {
  size_t width = self->settings->outputs_told;
  double *means = allocate(2 * width, sizeof *means), *squares = means + width;
  for (size_t i = 0; i < count; i++)
    add_score(self, scores + i * width, (double)i + 1, means, squares);
  double gain = offer(self, values, means, (int64_t)count, squares);
  free(means);
  return gain;
}

void front_repeat(front *self, size_t member, const double *outputs) {
  if (!outputs && self->misses[member]++ < FAILURES_FORGIVEN + self->repeats[member])
    return;
  if (outputs)
    add_score(self, outputs, (double)++self->repeats[member], point_outputs(&self->members, member),
              self->squares + member * self->settings->outputs_told);
  if (!outputs || !may_stay(self, member) || is_displaced(self, member)) {
    drop(self, member);
    return;
  }
  scale_member(self, member);
  note_change(self, drop_beaten(self, member));
}

void front_review(front *self) {
  for (size_t member = self->settings->constraints->count ? self->members.count : 0; member-- > 0;)
    if (!may_stay(self, member))
      drop(self, member);
}

void front_credit(front *self, size_t member, double gain) {
  self->misses[member] = gain > little * self->worths[member] ? 0 : self->misses[member] + 1;
  if (gain > 0)
    measure_worth(self, member);
}
