/* The rules for [cns]. */
#include "upgrade/rules.h"

void upgrade_cns(old_run *old) {}
