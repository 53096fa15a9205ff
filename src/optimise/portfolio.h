/* Who proposes the next points, when a search restarts, and when all is done: see portfolio.c. */
#ifndef OPTIMISE_PORTFOLIO_H
#define OPTIMISE_PORTFOLIO_H

#include "optimise/portfolio_state.h"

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
