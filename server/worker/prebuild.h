#pragma once

#include "device/device.h"

/* Starts a thread that builds the programs of common jobs, whenever the device has nothing to do.
 */
bool prebuild_start(struct device *device, struct error *error);
