/* What every proposed point passes through, on its way to the model and back. The evaluator spares
 * the model the points that are known, looks for noise, and keeps the archive and the answer. It
 * also asks for a few points itself: the openings, the duels and the repeats. */
#ifndef OPTIMISE_EVALUATOR_H
#define OPTIMISE_EVALUATOR_H

#include "optimise/aim.h"
#include "optimise/answer.h"
#include "optimise/archive.h"
#include "optimise/batch.h"
#include "optimise/feasibility.h"
#include "optimise/output_scales.h"

/* The children of the job's seed, for randomness that belongs to no round. */
enum {
  KEY_ROLLOUTS,
  KEY_SEARCHES,
  KEY_DESCENTS,
  KEY_ARRIVALS,
  KEY_SCREENED,
  KEY_LOOKAHEAD,
  KEY_GLOBAL,
  KEY_INFILL,
  KEY_AIMS
};

typedef struct {
  const search_settings *settings;
  point_archive archive;
  answer answer;
  aim aim; /* with several objectives */
  feasibility feasibility;
  output_scales scales;
  int64_t search, generation; /* how many of each have ended */
  size_t under_way[SOURCES];  /* the points in the slots; between rounds there are none */
  const batch *slots;         /* those slots' batches, of which an idle one has no points */
  size_t slot_count;

  point_table openings;           /* the points to score before any other */
  int64_t opened;                 /* how many of them have been */
  int64_t has_score;              /* whether any has been finite */
  int64_t is_steady;              /* whether a point has scored the same twice */
  int64_t next_repeat, next_duel; /* generations */
  int64_t imports_refuted;
} evaluator;

/* Its answer is the job's start, which is also its one opening if the job scores that. */
void evaluator_create(evaluator *self, const search_settings *settings);
void evaluator_destroy(evaluator *self);
void evaluator_bind(evaluator *self, archive *store, const void *stored);
uint64_t evaluator_key(const evaluator *self, int purpose, int64_t number);

static inline bool evaluator_remembers(const evaluator *self) {
  return self->settings->remembers && !self->answer.noisy;
}

/* These three fill a batch, and change nothing that is saved. The first adds the openings and any
 * duel, for which `centre` is the challenger unless it is NULL. */
void evaluator_propose(evaluator *self, double *const *centre, size_t places, batch *next);
/* Settles those of the rows from `first` on that need no evaluation. */
void evaluator_screen(const evaluator *self, batch *next, size_t first);
/* Adds a repeat if one is due, and makes the trial. */
void evaluator_complete(const evaluator *self, uint64_t key, batch *next);
bool evaluator_wants_repeat(const evaluator *self);

/* The values and sources of the points that still need a score: those in the slots, and those of
 * the batch that is being filled. The caller destroys the table. */
point_table evaluator_pending(const evaluator *self, const point_table *next);

/* Takes in a batch that has its losses. False if it has refuted start.evaluations. */
bool evaluator_take(evaluator *self, batch *done);
/* Ranks all recent points and a front's members anew, and makes the best of them the answer. */
void evaluator_take_aim(evaluator *self, aim next, point_table *members);
void evaluator_meet_noise(evaluator *self);
/* After a generation under noise. `centre` is NULL if it cannot be the answer. */
void evaluator_follow(evaluator *self, double *const *centre);

#endif
