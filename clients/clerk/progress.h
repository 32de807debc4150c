/* One line on standard error that is redrawn in place. It shows only on a terminal. */
#pragma once

#include <stdbool.h>

bool progress_is_visible(void);
void progress_draw(const char *label, double fraction);
void progress_clear(void);
