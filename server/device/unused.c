#include <stdarg.h>
#include <stdio.h>

#include "device/device.h"

void unused_note(struct unused_devices *unused, const char *name, const char *format, ...)
{
    if (unused->count == DEVICE_MAX_COUNT)
        return;
    struct unused_device *device = &unused->devices[unused->count++];
    snprintf(device->name, sizeof device->name, "%s", name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->reason, sizeof device->reason, format, arguments);
    va_end(arguments);
}
