/* A walk through some columns of one part of a file. */
#pragma once

#include "codecs/arrow/field.h"

struct batches {
    struct field *fields;
    struct ArrowArray batch; /* with a child for each field */

    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
};

void batches_open(struct batches *batches, const struct library_file *file, int part,
                  const int *fields, size_t count);
/* False at the end. */
bool batches_next(struct batches *batches);
void batches_close(struct batches *batches);
