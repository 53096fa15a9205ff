#include "dispatch/sharing.h"

#include "base/clock.h"
#include "base/console.h"
#include "dispatch/binding.h"
#include "dispatch/protocol.h"
#include "model/guard.h"
#include "transport/messages.h"

#include <stdlib.h>

/* Also learns the workers' hosts. A stop signal ends the wait, and leaves offers empty. */
static bool gather(workers *all, rank_offer *offers, error *err) {
  const double patience = 60; /* seconds; the ranks have started, and have only to answer */
  binding_offer(offers);
  for (int rank = 1; rank < all->ranks; rank++)
    messages_send(rank, TAG_SURVEY, NULL, 0, NULL);
  double since = clock_now();
  for (int rank = 1; rank < all->ranks && !guard_stop_signal();) {
    envelope from;
    void *message = NULL;
    bool came = messages_peek(rank, TAG_OFFER, &from) && messages_receive(&from, &message);
    const offer_notice *notice = message;
    bool fits = came && from.size == sizeof *notice && notice->mark == protocol_mark();
    if (fits) {
      all->each[rank].host = notice->host;
      offers[rank++] = notice->offer;
    }
    free(message);
    if (!fits && (came || clock_now() - since > patience))
      return FAIL(err, STATUS_FAILED, "%s: %s", workers_name(all, rank).text,
                  came ? OTHER_PROTOCOL : "it does not answer");
    messages_flush();
    if (!came)
      messages_pause(since);
  }
  return true;
}

static void deal_by_host(const workers *all, const rank_offer *offers, resources needs,
                         rank_share *shares) {
  size_t ranks = (size_t)all->ranks, *on_host = allocate(ranks, sizeof *on_host);
  rank_offer *its_offers = allocate(ranks, sizeof *its_offers);
  rank_share *its_shares = allocate(ranks, sizeof *its_shares);
  bool *is_dealt = allocate(ranks, sizeof *is_dealt);
  for (size_t first = 0; first < ranks; first++) {
    if (is_dealt[first])
      continue;
    size_t count = 0;
    for (size_t rank = first; rank < ranks; rank++)
      if (strcmp(all->each[rank].host.text, all->each[first].host.text) == 0) {
        is_dealt[rank] = true;
        its_offers[count] = offers[rank];
        on_host[count++] = rank;
      }
    shares_deal(its_offers, count, resources_cpus(needs), needs.gpus > 0 ? (size_t)needs.gpus : 0,
                its_shares);
    for (size_t i = 0; i < count; i++)
      shares[on_host[i]] = its_shares[i];
  }
  free(on_host);
  free(its_offers);
  free(its_shares);
  free(is_dealt);
}

static bool refuse(options *keys, const workers *all, const rank_offer *own, resources needs,
                   error *err) {
  if (needs.gpus > (int64_t)own->gpu_count)
    options_reject(keys, "resources.gpus",
                   "is more than the %zu that %s sees, by CUDA_VISIBLE_DEVICES or else in /dev",
                   own->gpu_count, workers_name(all, 0).text);
  else
    options_reject(
        keys, needs.cores > 0 ? "resources.cores" : "resources.ranks",
        "makes an evaluation take %zu cores, more than the launcher has for the ranks on "
        "%s; under SLURM, ask for --cpus-per-task=%zu",
        resources_cpus(needs), all->each->host.text, resources_cpus(needs));
  return options_check(keys, err);
}

static void hand_out(dispatcher *ranks, const rank_share *shares, resources needs) {
  for (int rank = 1; rank < ranks->workers.ranks; rank++)
    if (shares[rank].is_given) {
      share_notice *notice = allocate(1, sizeof *notice);
      *notice = (share_notice){needs, shares[rank]};
      messages_send(rank, TAG_SHARE, notice, sizeof *notice, notice);
    } else {
      policy_rest(&ranks->policy, rank);
    }
  const rank_usage *usage = &ranks->policy.usage;
  if (usage->resting_ranks)
    console_note("%d of the %d ranks rest, since there are cores and GPUs for only %d evaluations "
                 "at once",
                 usage->resting_ranks, usage->ranks, usage->ranks - usage->resting_ranks);
}

static bool share_out(dispatcher *ranks, options *keys, resources needs, error *err) {
  workers *all = &ranks->workers;
  rank_offer *offers = allocate((size_t)all->ranks, sizeof *offers);
  rank_share *shares = allocate((size_t)all->ranks, sizeof *shares);
  bool ok = gather(all, offers, err);
  if (ok && !guard_stop_signal()) {
    deal_by_host(all, offers, needs, shares);
    ok =
        shares->is_given ? binding_take(shares, needs, err) : refuse(keys, all, offers, needs, err);
    if (ok)
      hand_out(ranks, shares, needs);
  }
  free(offers);
  free(shares);
  return ok;
}

bool sharing_begin(dispatcher *ranks, const job_request *request, error *err) {
  options keys;
  options_create(&keys, request->given, request->source, request->folder);
  resources needs = resources_read(&keys);
  bool ok = keys.failed || (!resources_cpus(needs) && needs.gpus < 0) ||
            share_out(ranks, &keys, needs, err);
  options_destroy(&keys);
  return ok;
}
