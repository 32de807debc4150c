#pragma once

#include "codecs/arrow/program.h"

/* Answers ARROW_DESCRIBE. */
void describe_file(const struct library_file *file, uint64_t max_rows);
