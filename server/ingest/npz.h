/* NumPy's .npz: a zip archive of .npy files, which become the columns of a table. */
#pragma once

#include "ingest/import.h"

bool npz_recognise(const char *head, size_t length);
bool npz_read(struct import *import);
