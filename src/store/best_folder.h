/* RUN/best: the folder of a command's best evaluation so far. A file within it says which that is,
 * so the two are replaced together. Of equal scores the first in the run's own order stands,
 * whichever ends first. */
#ifndef STORE_BEST_FOLDER_H
#define STORE_BEST_FOLDER_H

#include "base/error.h"

#include <stdint.h>

typedef struct {
  double score;
  int64_t generation, round, cell;
} best_evaluation;

typedef struct {
  const char *run_folder, *score_name;
  double sign;          /* makes higher scores better; 0 if no score is best, as on a front */
  best_evaluation best; /* its score is NAN while there is none */
} best_folder;

/* Borrows the texts. */
void best_folder_open(best_folder *self, const char *run_folder, const char *score_name,
                      double sign);
/* The least score, times the sign, that could take its place in this round. */
double best_folder_threshold(const best_folder *self, int64_t round);
/* Moves `folder` into its place, or removes it. */
bool best_folder_offer(best_folder *self, const char *folder, best_evaluation offered, error *err);
/* For one whose score turns out not to be believed. */
void best_folder_discard(best_folder *self);

#endif
