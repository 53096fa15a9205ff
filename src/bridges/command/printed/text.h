/* Looking for a text in all that a program wrote. */
#ifndef BRIDGES_COMMAND_PRINTED_TEXT_H
#define BRIDGES_COMMAND_PRINTED_TEXT_H

#include <stdbool.h>

/* Letter for letter, in a file of any size. A file that cannot be read holds nothing. */
bool printed_text_is_in(const char *folder, const char *name, const char *text);

#endif
