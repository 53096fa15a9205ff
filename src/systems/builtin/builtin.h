/* The systems compiled into the programs. Each is written against the public header alone. */
#ifndef SYSTEMS_BUILTIN_BUILTIN_H
#define SYSTEMS_BUILTIN_BUILTIN_H

#include <dsml/system.h>

/* Ends with NULL. */
extern const dsml_system *const built_in_systems[];

#endif
