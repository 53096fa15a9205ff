/* The feasible points that no other beats in every objective. It stands where a single objective
 * has its best point. Its size is bounded: when it is full, the member goes that adds least to its
 * hypervolume.
 *
 * Under noise a member's outputs are the mean of its repeats. The score that brought it in is left
 * out, since that was chosen for its luck. A member gives way only to one with as many repeats
 * (as in Hutter and others' FocusedILS, 2009), so some members are dominated for a while. Noise
 * often grows with an output, as that of a count or a queue does, so it is measured at each level.
 */
#ifndef OPTIMISE_FRONT_FRONT_H
#define OPTIMISE_FRONT_FRONT_H

#include "numerics/hypervolume.h"
#include "optimise/front/scaling.h"

enum { USUAL_REPEATS = 8 };

typedef struct {
  const search_settings *settings;
  const int64_t *is_noisy; /* the evaluator's */
  point_table members;     /* a ticket is a member's own number */
  scaling scales;
  size_t most;
  double reference;
  /* For each member: */
  double *scaled;
  double *worths;   /* the volume that it alone dominates, when that was last measured */
  int64_t *misses;  /* how many points from it have gained little, since one gained much */
  int64_t *repeats; /* under noise */
  double *squares;  /* for each output, the sum of its repeats' squared deviations */

  int64_t admitted, changes; /* in all, and since the scales were measured */
} front;

double front_bytes(const search_settings *settings);
void front_create(front *self, const search_settings *settings, const int64_t *is_noisy);
void front_destroy(front *self);
void front_bind(front *self, archive *store);

static inline size_t front_width(const front *self) {
  return self->settings->system->objectives.count;
}

static inline const double *front_scaled(const front *self, size_t member) {
  return self->scaled + member * front_width(self);
}

static inline point_cloud front_cloud(const front *self) {
  return (point_cloud){self->scaled, self->members.count, front_width(self), self->reference};
}

/* The deviation of one score's output, where its mean is `level`; 0 until repeats have shown any.
 */
double front_noise(const front *self, size_t output, double level);

/* A point far past the worst member may be a new end, so it is drawn within the reference. */
void front_scale(const front *self, const double *outputs, double *scaled);
/* These two give NO_POINT if there is no such member. */
size_t front_find(const front *self, const void *values);
size_t front_find_ticket(const front *self, int64_t ticket);
/* The room that a constraint must leave for the noise in a mean of so many repeats; with 0, in that
 * of a usual member. */
double front_margin(const front *self, const constraint *limit, const double *outputs,
                    int64_t repeats);
bool front_admits(const front *self, const double *outputs, int64_t repeats);

/* Returns what the point has added to the hypervolume. */
double front_offer(front *self, const void *values, const double *outputs);
/* The same for one that has been scored several times, so that a point which has left gets no fresh
 * chance to be lucky. `scores` has a row of outputs for each. */
double front_offer_again(front *self, const void *values, const double *scores, size_t count);
/* Another score of a member. `outputs` is NULL if that has failed, which may be chance. */
void front_repeat(front *self, size_t member, const double *outputs);
/* Drops the members that no longer meet the constraints, whose tolerances may have narrowed. */
void front_review(front *self);
/* Tells a member what a point that was made from it has added. */
void front_credit(front *self, size_t member, double gain);

#endif
