/* JSON Lines: a flat object for each row. */
#pragma once

#include "ingest/import.h"

bool jsonl_recognise(const char *head, size_t length);
bool jsonl_read(struct import *import);
