/* The readers of .npy files and of bare little-endian numbers. */
#pragma once

#include "ingest/import.h"

bool binary_is_npy(const char *head, size_t length);
bool binary_read_npy(struct import *import);
bool binary_read_raw(struct import *import);
