/* The files that a text names. A program's opens cannot be watched, so the words of its scripts are
 * what there is to go by. A word that names a file by chance costs a few evaluations at most. */
#ifndef STORE_MENTIONS_H
#define STORE_MENTIONS_H

#include <stdbool.h>
#include <stddef.h>

typedef void mention_visitor(void *context, const char *path);

/* Visits the files and folders that the words of `text` name, within the folders of `places`, which
 * colons separate, or by an absolute path, also through `*`, `~` or a variable of the environment.
 * It holds `size` bytes and then a NUL. */
void mentions_visit(const char *text, size_t size, bool is_python, const char *places,
                    mention_visitor *visit, void *context);
/* Whether a path belongs to the operating system or to an installed package. */
bool path_is_installed(const char *path);

#endif
