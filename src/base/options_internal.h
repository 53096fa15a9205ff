/* What the readers in options_read.c need of options.c. */
#ifndef BASE_OPTIONS_INTERNAL_H
#define BASE_OPTIONS_INTERNAL_H

#include "base/options.h"

/* Frees `block` with the options. */
void *options_own(options *self, void *block);
/* Declares a key, or declares it anew, and takes over `accepts`. *given is NULL without a value. */
declaration *options_declare(options *self, const char *key, char *accepts, const char *help,
                             const setting_value **given);

#endif
