#include "dsml/recovery/collapse.h"

/* Our own. No steady drift makes a drop of more usual changes than the two blocks have generations.
 */
enum { BLOCK = 8, CHANGES_IN_DROP = 2 * BLOCK, FEWEST_GENERATIONS = 4, MEMORY = 64 };

void collapse_bind(collapse *self, archive *store) {
  ARCHIVE_MEMBERS(store, "dsml/collapse", MEMBER(self, count), MEMBER(self, borne_until),
                  MEMBER(self, last), MEMBER(self, change), MEMBER(self, peak),
                  MEMBER(self, earlier_peak));
}

static double drop_to(const collapse *self, double mark) {
  return fmax(self->peak, self->earlier_peak) - mark;
}

void collapse_restart(collapse *self, double mark) {
  self->last = self->peak = self->earlier_peak = mark;
}

bool collapse_observe(collapse *self, double mark, double halfway) {
  if (self->count >= FEWEST_GENERATIONS && self->count >= self->borne_until && mark < halfway &&
      drop_to(self, mark) > CHANGES_IN_DROP * self->change)
    return true;
  if (self->count <= 0)
    collapse_restart(self, mark);
  else
    self->change += (fabs(mark - self->last) - self->change) / fmin((double)self->count, MEMORY);
  bool begins_block = ++self->count % BLOCK == 0;
  self->earlier_peak = begins_block ? self->peak : self->earlier_peak;
  self->peak = begins_block ? mark : fmax(self->peak, mark);
  self->last = mark;
  return false;
}

void collapse_accept(collapse *self, double mark) {
  self->borne_until = 2 * self->count;
  collapse_restart(self, mark);
}
