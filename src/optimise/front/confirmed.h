/* The members that are shown as the front. Without noise that is all of them. Under noise a member
 * needs repeats, and must be undominated when each is judged worse than its mean by its standard
 * error. That keeps out what has merely been lucky in a few scores. */
#ifndef OPTIMISE_FRONT_CONFIRMED_H
#define OPTIMISE_FRONT_CONFIRMED_H

#include "base/pcg.h"
#include "optimise/front/front.h"

/* Lists them by their first objective, and returns how many. */
size_t list_confirmed(const front *all, size_t *members);
/* Of some members, the one whose worst objective is least far from its best. */
size_t most_balanced(const front *all, const size_t *members, size_t count);
/* The member that another score may add most to them; NO_POINT if there is none. */
size_t most_in_doubt(const front *all, const point_table *pending, pcg32 *stream);

#endif
