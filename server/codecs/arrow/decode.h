#pragma once

#include "codecs/arrow/program.h"

/* Answers ARROW_DECODE, whose choices have yet to be received. */
void decode_part(const struct library_file *file, const struct arrow_request *request);
