#include "base/courtesy.h"

#include "base/clock.h"

#define LASTS_MS 1000

static _Atomic double due_until;

void courtesy_ask(void)
{
    due_until = clock_ms() + LASTS_MS;
}

bool courtesy_is_due(void)
{
    return clock_ms() < due_until;
}
