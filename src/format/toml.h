/* TOML text to settings. */
#ifndef FORMAT_TOML_H
#define FORMAT_TOML_H

#ifdef __cplusplus
#include <cstdarg>
#include <cstddef>
#include <cstdint>
extern "C" {
#endif

#include "base/error.h"
#include "base/settings.h"

/* Adds the keys of `text` to `into`, in the order written. `source` names the text in messages. */
bool toml_parse(const char *text, size_t size, const char *source, setting_list *into, error *err);
/* The same for a job that dsml has written. Its defaults may take it past a user's limit on keys.
 */
bool toml_parse_own(const char *text, setting_list *into, error *err);

#ifdef __cplusplus
}
#endif

#endif
