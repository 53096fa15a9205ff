/* Systems whose model runs in another process. They need more of the engine than a plug-in has. */
#ifndef MODEL_BRIDGE_H
#define MODEL_BRIDGE_H

#include "base/options.h"

#include <dsml/system.h>

/* Moves an opaque state between its model's process and a file; with NULL, a spare copy. */
typedef int state_transfer(dsml_call *, const char *path);

typedef struct {
  state_transfer *load, *store;
  bool stores_cheaply; /* whether that takes little beside a step */
  bool can_raise;      /* whether it heeds a trial's may_fail */
} opaque_calls;

typedef struct {
  dsml_system table;
  /* In place of the table's setup, since it reads more of the job than [system]. */
  int (*setup)(dsml_setup *, options *job);

  /* Extends *text with the fingerprints of what the model runs. */
  bool (*fingerprint)(void *model, char **text, error *err);
  bool keeps_folders;  /* whether an evaluation has a folder that can be kept */
  bool reads_no_state; /* whether it is told its scores by a caller who has the points */

  /* The rest are optional. */
  /* After setup, fits a copy of the table to the callbacks that this model has. */
  void (*trim)(dsml_system *table, const void *model);
  /* NULL unless this model's state is opaque. */
  const opaque_calls *(*opaque)(const void *model);
  /* Whether its lanes run one after another, and only save round trips. */
  bool (*is_serial)(const void *model);
  /* While it is held, scored calls of advance on ever fewer lanes may be put off, to travel
   * together. Releasing it brings every lane's score up to date. */
  int (*hold)(dsml_call *, bool holding);
} bridge;

extern const bridge python_bridge, command_bridge;

#endif
