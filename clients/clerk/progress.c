#include "progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

enum {
    BAR_WIDTH = 30,
    REDRAW_MS = 100
};

static int drawn_width;
static double drawn_at;

bool progress_is_visible(void)
{
    return isatty(STDERR_FILENO);
}

void progress_draw(const char *label, double fraction)
{
    static const char full[BAR_WIDTH + 1] = "##############################";
    if ((drawn_width && clock_ms() < drawn_at + REDRAW_MS) || !progress_is_visible())
        return;
    int percent = (int)(100 * MIN(MAX(fraction, 0), 1));
    drawn_width = fprintf(stderr, "\r[%-*.*s] %3d%% %-30.30s", BAR_WIDTH, percent * BAR_WIDTH / 100,
                          full, percent, label);
    drawn_at = clock_ms();
}

void progress_clear(void)
{
    if (drawn_width > 0)
        fprintf(stderr, "\r%*s\r", drawn_width, "");
    drawn_width = 0;
}
