/* The reader of an upload that is one JSON list. */
#pragma once

#include "ingest/import.h"

bool json_is_upload(const char *head, size_t length);
bool json_read_upload(struct import *import);
