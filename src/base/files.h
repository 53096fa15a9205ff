/* Paths and whole files. Returned strings are the caller's to free. */
#ifndef BASE_FILES_H
#define BASE_FILES_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* `path` if it is absolute, else within `folder`. */
char *path_join(const char *folder, const char *path);
char *path_absolute(const char *path);
char *path_folder(const char *path);
/* A path relative to the folder above the running program's: "lib/dsml", say. The build tree and
 * an installation have the same layout. */
char *path_installed(const char *relative);
bool path_exists(const char *path);
/* BEFORE-N followed by AFTER, with the first N that is free. */
char *path_unused(const char *before, const char *after);
/* Unlike path_exists, it fails where the answer cannot be had, as on a network that is down. */
bool path_find(const char *path, bool *exists, error *err);
/* FOLDER/NUMBER followed by ENDING, with zeros before the number so that names sort. */
char *path_numbered(const char *folder, int64_t number, const char *ending);
/* The numbers of such files, rising; none if the folder is missing. Free them after a failure too.
 */
bool folder_numbers(const char *folder, const char *ending, int64_t **numbers, size_t *count,
                    error *err);
/* Removes a file, or a folder with all that it holds, as far as it can. It follows no link. */
void tree_remove(const char *path);
/* With any missing parents. */
bool folder_make(const char *path, error *err);

/* The contents with a NUL after them, or NULL. A file past `limit` is refused unread. */
char *file_read(const char *path, size_t limit, size_t *size, error *err);
/* CRC-32; 0 if the file cannot be read. */
uint32_t file_checksum(const char *path);
/* Replaces `path` at once, so that a reader sees the old text or the new. */
bool file_replace(const char *path, const char *text, error *err);
bool file_move(const char *from, const char *to, error *err);
/* Flushes a file or a folder to the disk. */
bool file_sync(const char *path, error *err);

#endif
