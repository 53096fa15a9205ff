/* An exception in a stateful model ends its own line alone. But when every line fails time after
 * time, and none gets past the age at which they did, the fault is the model's. One failed rollout
 * is then run again, in a round of its own, with an exception ending the job. */
#ifndef DSML_RECOVERY_SETBACKS_H
#define DSML_RECOVERY_SETBACKS_H

#include "dsml/settings.h"

/* Zeroed but for the settings, it is ready. For a model that cannot raise, it does nothing. */
typedef struct {
  const dsml_settings *settings;
  int64_t has_begun; /* whether any parent has taken a step */
  /* The rounds in which all have failed since a parent last passed the wall, which is the least age
   * that they were to reach; and the run's cost at the first. */
  int64_t count, wall;
  double since;

  int64_t is_due, is_tested; /* of the rollout that is run again */
  void *origin;
  trial_rule rule;
  int64_t length;
  trial trial;
  double sum;
} setbacks;

void setbacks_destroy(setbacks *self);
void setbacks_bind(setbacks *self, archive *store);
/* Says in each trial whether its lines may fail. The start may not. */
void setbacks_allow(const setbacks *self, trial_round *round);
/* Before the tuner is told its round, and after a generation. */
void setbacks_take(setbacks *self, const trial_round *round);
void setbacks_observe(setbacks *self, const void *parent);
/* While the rollout is due. To be told of it means that it has not raised. */
trial_round setbacks_ask(setbacks *self);
void setbacks_tell(setbacks *self);
/* Extends *text if the run ends behind a wall. */
void setbacks_doubt(const setbacks *self, char **text);

#endif
