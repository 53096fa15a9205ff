/* One line of descent: a parent, and the generation that replaces it with its best mutant. */
#ifndef DSML_ARM_H
#define DSML_ARM_H

#include "algo/dsml/settings.h"

/* Of the latest generation's finite scores; NAN if there were none. */
typedef struct {
  double mean, best, spread;
  int64_t non_finite;
} generation_scores;

typedef struct {
  const dsml_settings *settings;
  void *parent;
  int64_t mu, tau;
  generation_scores scores;

  /* Small mutants come back with their scores. A large winner is made again from its noise in a
   * second round, so that no rank holds more than a few states. */
  bool remakes_winner;
  int64_t winner; /* waiting to be remade, or -1 */
  uint64_t winner_key;
  void *mutants;

  int64_t *lengths, planned_mu, planned_tau;
  size_t futures, capacity;
  double samples; /* per mutant */
  double *sums, *means;
} arm;

/* Future j runs to time floor(tau / j), for each j that ends after mu. */
size_t futures_count(int64_t mu, int64_t tau);
/* At most, with tau up to `tau` and mu down to `mu`. */
double arm_bytes(const dsml_settings *settings, int64_t mu, int64_t tau);

void arm_create(arm *self, const dsml_settings *settings, const void *start);
void arm_destroy(arm *self);
/* Everything but the parent. */
void arm_bind(arm *self, archive *store, const char *group);
void arm_ask(arm *self, uint64_t key, trial *work);
/* True if the generation is over. */
bool arm_tell(arm *self, const trial *work);

#endif
