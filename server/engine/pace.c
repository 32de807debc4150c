#include "engine/pace.h"

#include "base/clock.h"
#include "base/courtesy.h"

enum {
    SLICE_MS = 25,
    COURTEOUS_SLICE_MS = 8,
    MOST_GROWTH = 8 /* a short slice's time is a poor guide, and the next may be denser */
};

struct pace pace_begin(uint64_t least, uint64_t most)
{
    most = MAX(most, 1);
    least = MIN(MAX(least, 1), most);
    return (struct pace){.step = least, .least = least, .most = most, .started = clock_ms()};
}

bool pace_checkpoint(struct run *run, struct pace *pace, uint64_t units, double progress)
{
    if (!run_checkpoint(run, progress))
        return false;
    double now = clock_ms(), slice_ms = courtesy_is_due() ? COURTEOUS_SLICE_MS : SLICE_MS;
    double fitting = (double)units * slice_ms / MAX(now - pace->started - run->yielded_ms, 0.001);
    fitting = MIN(fitting, (double)pace->step * MOST_GROWTH);
    pace->step = MAX((uint64_t)MIN(fitting, (double)pace->most), pace->least);
    pace->started = now;
    return true;
}
