#include "optimise/scan/listing.h"

#include "optimise/branches.h"

/* In generations without a new point, which cost nothing. Our own. */
enum { STALE_BEFORE_LISTING = 30, DRAWS_BETWEEN_LISTINGS = 4, STALE_BEFORE_ENDING = 1000 };

/* A prime above any size, so that the list goes through every point, and all over the space. */
static const uint64_t stride = 2654435761;

static bool is_listable(const listing *self) {
  return self->known->settings->space.points <= LARGEST_LISTED;
}

void listing_begin(listing *self, evaluator *known) {
  *self = (listing){known};
}

void listing_watch(listing *self, bool found_new) {
  self->stale = found_new || !evaluator_remembers(self->known) ? 0 : self->stale + 1;
}

bool listing_is_due(const listing *self) {
  return is_listable(self) && self->stale >= STALE_BEFORE_LISTING &&
         evaluator_remembers(self->known);
}

stop_reason listing_ending(const listing *self) {
  if (!evaluator_remembers(self->known))
    return STOP_NONE;
  if (!is_listable(self))
    return self->stale >= STALE_BEFORE_ENDING ? STOP_CONVERGED : STOP_NONE;
  double covered = fmax((double)point_archive_known(&self->known->archive), (double)self->cursor);
  return covered >= self->known->settings->space.points ? STOP_EXHAUSTED : STOP_NONE;
}

/* Adds the point at this place in the list. Returns whether it is feasible and not known. */
static bool add_point(const listing *self, uint64_t place, point_table *to) {
  const search_space *space = &self->known->settings->space;
  size_t row = points_add(to, 1, FROM_LISTING).first;
  branches_point(space, place * stride % (uint64_t)space->points,
                 point_coordinates(to, NUMBERS, row), point_coordinates(to, CHOICES, row));
  point_decode(to, row);
  uint64_t digest = point_digest(space->field, point_values(to, row));
  return point_archive_find(&self->known->archive, digest) == NO_POINT &&
         feasibility_check(&self->known->feasibility, to, row);
}

/* The first points that are not known are those under way, and are passed over. Every ticket is
 * the place of the very first, which is where the cursor may go. */
static void propose(void *state, uint64_t key, size_t places, point_table *to) {
  const listing *self = state;
  uint64_t size = (uint64_t)self->known->settings->space.points, first = size;
  size_t begun = to->count, to_pass = self->known->under_way[FROM_LISTING];
  for (uint64_t place = (uint64_t)self->cursor; place < size && to->count < begun + places;
       place++) {
    bool is_open = add_point(self, place, to);
    first = is_open && place < first ? place : first;
    to->count -= !is_open || to_pass;
    to_pass -= is_open && to_pass;
  }
  /* With nothing to list, a row is still needed: to wait for the first, or to end the list. */
  if (to->count == begun && !add_point(self, first % size, to))
    to->fates[begun] = POINT_REJECTED;
  for (size_t row = begun; row < to->count; row++)
    to->tickets[row] = (int64_t)first;
}

static search_progress observe(void *state, point_rows scored) {
  listing *self = state;
  int64_t first = scored.table->tickets[scored.first];
  self->cursor = first > self->cursor ? first : self->cursor;
  if (!counts_to_generation(&self->arrived, scored))
    return GOES_ON;
  self->stale = STALE_BEFORE_LISTING - DRAWS_BETWEEN_LISTINGS;
  return GENERATION_ENDED;
}

static void bind(void *state, archive *store) {
  listing *self = state;
  ARCHIVE_MEMBERS(store, "cns/listing", MEMBER(self, stale), MEMBER(self, cursor),
                  MEMBER(self, arrived));
  if (self->cursor < 0)
    archive_reject(store, "cns/listing/cursor");
}

const proposer listing_proposer = {propose, observe, bind};
