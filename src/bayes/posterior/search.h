/* The search for a posterior's modes: climbs from many starts, as many at once as fill a round.
 *
 *   scout the likely places; while no scout is possible, scout the shapes that a support may have
 *   climb from the highest scout
 *   for each new mode, scout the far side of the prior
 *   climb from the scouts that the known modes explain least, and from the highest, by turns;
 *     a climb that comes to a known mode ends there
 *   until so many climbs in a row have found nothing new; the more modes there are, the more
 *   or where there are many lesser modes, until several have come back to the best */
#ifndef BAYES_POSTERIOR_SEARCH_H
#define BAYES_POSTERIOR_SEARCH_H

#include "bayes/posterior/method.h"
#include "bayes/posterior/scouts.h"

enum { SEARCH_NOT_BEGUN, SEARCH_UNDER_WAY, SEARCH_ENDED };
enum { MOST_CLIMBS_AT_ONCE = 16, MOST_MODES = MOST_IN_PROPOSAL - MOST_COMPONENTS };

typedef struct {
  const posterior_settings *settings;
  scorer *model;
  terrain ground;
  mode_list modes;
  scout_list scouts;
  row_table trails; /* of the climbs that came to a notable mode */
  size_t slots;
  climb climbs[MOST_CLIMBS_AT_ONCE];

  int64_t stage;
  int64_t begun, informed; /* climbs, and those begun with a mode known */
  int64_t lost, in_vain;   /* those that came to no mode; and in a row, to no new one */
  int64_t climbed;         /* the points of all that have ended */
  int64_t longest;         /* and of the longest that has found a mode */
  int64_t returns;         /* to a notable mode, since the best was found */
  int64_t is_cut_short;    /* whether it was still finding modes when it ended */
  /* The round under way: each climb's points, and then scouts. A budget may cut it anywhere. */
  int64_t owed[MOST_CLIMBS_AT_ONCE], kind, scouts_owed, scouts_told, scouts_sent;
} mode_search;

/* It points into itself, and must not move. */
void search_create(mode_search *self, const posterior_settings *settings, scorer *model);
void search_destroy(mode_search *self);
void search_bind(mode_search *self, archive *store);

/* Any points that have been scored go to its scouts after this, and before its first round. */
void search_begin(mode_search *self);
bool search_propose(const mode_search *self, error *err);
void search_take(mode_search *self, const scored_point *points, size_t count);

#endif
