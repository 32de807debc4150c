/* While short jobs keep coming, long work goes in smaller pieces, though that costs it a little. */
#pragma once

#include <stdbool.h>

/* Says that a short job is about. It holds for this process, and for a second. */
void courtesy_ask(void);
bool courtesy_is_due(void);
