#include "model/library.h"

#include "model/guard.h"

#include <dlfcn.h>
#include <stddef.h>

const void *library_symbol(const char *path, const char *symbol, double hang_limit, error *err) {
  void *library;
  GUARDED(CALL_SETUP, hang_limit, library = dlopen(path, RTLD_NOW | RTLD_LOCAL));
  if (!library) {
    error_set(err, STATUS_USAGE, "%s", dlerror());
    return NULL;
  }
  const void *found = dlsym(library, symbol);
  if (!found)
    error_set(err, STATUS_USAGE, "%s exports no %s; declare the table with DSML_EXPORT", path,
              symbol);
  return found;
}
