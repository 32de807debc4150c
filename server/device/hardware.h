/* The GPUs on the PCI bus, which the kernel lists whether or not a driver offers them. */
#pragma once

#include "device/device.h"

/*
 * Notes those that OpenCL does not offer, and why. `offered` has the vendor of each that it does.
 */
void hardware_note_hidden(const uint32_t *offered, size_t offered_count,
                          struct unused_devices *unused);
/* Notes them all. It loads no driver. */
void hardware_note_all(const char *reason, struct unused_devices *unused);
