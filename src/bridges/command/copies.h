/* Giving an evaluation the user's files. A large one is copied once for each rank, into its stock,
 * and again only after an evaluation has changed it. A rank runs one evaluation at a time. */
#ifndef BRIDGES_COMMAND_COPIES_H
#define BRIDGES_COMMAND_COPIES_H

#include "bridges/command/user_files.h"

bool copies_deliver(user_files *files, const char *folder, error *err);
/* Before a folder is kept: large files that are unchanged become links to the originals. */
void copies_shrink(const user_files *files, const char *folder);
/* The stock goes with the last model that uses it. */
void copies_release(user_files *files);

#endif
