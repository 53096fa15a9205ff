/* A generation's rows, in groups that share their random numbers, and what they scored. */
#ifndef OPTIMISE_ISOTROPIC_GROUPS_H
#define OPTIMISE_ISOTROPIC_GROUPS_H

#include "numerics/ranking.h"
#include "optimise/isotropic/settings.h"

enum { CENTRE, AVERAGE, FIRST_SAMPLE }; /* the rows of a group */

typedef struct {
  const isotropic_settings *settings;
  size_t count, samples; /* the latter leaves out each centre and average */
  trial *trials;         /* one for each group */
  cloud_sample *rows;
  int64_t *lengths;
  double *sums, *losses;
  ranked *order;
} row_groups;

void groups_create(row_groups *self, const isotropic_settings *settings);
void groups_destroy(row_groups *self);

/* The samples are the cloud's own, from key_child(key, 0), or else probes in mirrored pairs. */
trial_round groups_ask(row_groups *self, uint64_t key, const void *cloud, const cloud_move *move,
                       double spread, bool are_probes);
/* A score that is not finite is the worst. Sets the outcome's `best` and `non_finite`, and *mean to
 * that of the finite scores. Returns the best row. */
size_t groups_take_losses(row_groups *self, outcome *result, double *mean);
/* For each sample, by its rank. A group's have a mean of 0, and a variance of 1 unless all tie. */
void groups_find_utilities(row_groups *self, double *utilities);

static inline size_t groups_first_row(const row_groups *self, size_t group) {
  return group * self->settings->samples / self->count;
}

static inline const double *groups_losses(const row_groups *self, size_t group) {
  return self->losses + groups_first_row(self, group);
}

#endif
