/* Reads [dsml]. */
#ifndef DSML_SETTINGS_READ_H
#define DSML_SETTINGS_READ_H

#include "dsml/settings.h"

bool dsml_settings_read(dsml_settings *self, const algorithm_setup *setup, error *err);

#endif
