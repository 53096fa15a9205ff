/* What the portfolio holds. */
#ifndef OPTIMISE_PORTFOLIO_STATE_H
#define OPTIMISE_PORTFOLIO_STATE_H

#include "optimise/cns/surrogate.h"
#include "optimise/front/trade_off.h"
#include "optimise/global/exploration.h"
#include "optimise/local/standard_errors.h"
#include "optimise/report.h"
#include "optimise/scan/listing.h"
#include "optimise/scan/scan.h"

typedef struct {
  search_settings settings;
  evaluator evaluator;
  restarts restarts;
  report report;
  int64_t ending; /* GOES_ON, or how the last search that the job allows has ended */

  cns cns;
  scan scan;
  listing listing;
  local_search local;     /* if the settings ask for it */
  exploration exploring;  /* the same */
  surrogate surrogate;    /* the same */
  standard_errors errors; /* of a fit */
  trade_off trading;      /* with several objectives */
  struct {
    const proposer *calls; /* NULL for one that the job does without */
    void *state;
  } proposers[SOURCES];
} portfolio;

static inline bool is_probing(const portfolio *self) {
  return local_is_descending(&self->local) || standard_errors_are_under_way(&self->errors);
}

static inline bool has_front(const portfolio *self) {
  return self->trading.known;
}

static inline double *const *sound_centre(const portfolio *self) {
  return distribution_is_sound(&self->cns.distribution) ? self->cns.distribution.centre : NULL;
}

#endif
