/* The rules for [inference] and [posterior]. */
#include "upgrade/rules.h"

void upgrade_bayes(old_run *old) {}
