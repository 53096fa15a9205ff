/* The basins of an emulated posterior, and the choice of the one to work on.
 *
 *   descend from the best draw of the prior
 *   once that mode is well known, descend from across the prior, or from a lonely good draw,
 *     until it comes to a known mode, to one that is too low to matter, or to a new one
 *   and again, until many in a row have come to modes that were met before
 *   then refine whichever mode is most in doubt */
#ifndef BAYES_EMULATION_DESCENTS_H
#define BAYES_EMULATION_DESCENTS_H

#include "bayes/emulation/basin.h"

typedef struct {
  const scored_points *scored;
  row_table rows;          /* of the basins */
  row_table owners;        /* of the points */
  row_table seeds;         /* the points at which restarts have begun */
  row_table modes;         /* all that have been met, however low: a point, and its descents */
  int64_t in_vain;         /* restarts since a new one was met */
  int64_t found;           /* how many were high enough to matter then */
  basin each[MOST_BASINS]; /* views of the rows, in a copy */
} descents;

descents descents_create(const scored_points *scored);
/* A round is planned on a copy, since asking may change nothing. */
descents descents_copy(const descents *self);
void descents_drop_models(descents *self);
void descents_destroy(descents *self);
void descents_bind(descents *self, archive *store);

/* Brings each basin's model and state up to date. The last time is for the posterior itself. */
bool descents_follow(descents *self, bool is_final, uint64_t key, error *err);
/* The basin for the next round; NULL if none has more doubt than this. It may begin a new one, if
 * the others need nothing, or else as soon as they are well known. */
typedef enum { RESTART_NEVER, RESTART_IF_IDLE, RESTART_SOON } restart_rule;
basin *descents_choose(descents *self, double doubt, restart_rule rule);
/* Whether the modes that have been met make it likely that there are more. */
bool descents_foretell_more(const descents *self);
/* Whether every basin has a mode, so that none is free to look for another. */
bool descents_are_full(const descents *self);
/* Whether restarts have long come only to modes that were known. */
bool descents_are_settled(const descents *self);
/* Returns how many have come to a mode, and counts those modes. */
size_t descents_ended(const descents *self, size_t *modes);
/* That with the highest point, of those that have a model; or NULL. */
basin *descents_highest(descents *self);
/* Copies the views of those that make up the posterior, and returns their number. */
size_t descents_counted(const descents *self, basin *into);
/* For the point that was last scored. With OF_NEAREST it serves the basin of the nearest other. */
void descents_add_owner(descents *self, int owner);

#endif
