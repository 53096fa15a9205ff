/* Who proposes the next points, when a search restarts, and when all is done: see portfolio.c. */
#ifndef OPTIMISE_PORTFOLIO_H
#define OPTIMISE_PORTFOLIO_H

#include "optimise/cns/surrogate.h"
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
  int64_t ending;    /* GOES_ON, or how the last search that the job allows has ended */
  double stuck_loss; /* where the latest search around a stuck descent began */

  cns cns;
  scan scan;
  listing listing;
  local_search local;     /* if the settings ask for it */
  exploration exploring;  /* the same */
  surrogate surrogate;    /* the same */
  standard_errors errors; /* of a fit */
  struct {
    const proposer *calls; /* NULL for one that the job does without */
    void *state;
  } proposers[SOURCES];
} portfolio;

/* It points into itself, and must not move. Destroy it even after a failure. */
bool portfolio_create(portfolio *self, algorithm_setup *setup, error *err);
void portfolio_destroy(portfolio *self);
void portfolio_bind(portfolio *self, archive *store, const void *stored);

/* Fills a batch: a round, or by arrival one slot. It changes nothing that is saved. */
bool portfolio_propose(portfolio *self, uint64_t key, batch *next, error *err);
/* Takes a batch that has its losses. */
void portfolio_observe(portfolio *self, batch *done, outcome *result);
stop_reason portfolio_ending(const portfolio *self);

#endif
