#include "codecs/arrow/batches.h"

#include <stdlib.h>

static void check(struct batches *batches, int fault)
{
    if (fault)
        library_fail(LIBRARY_DAMAGED, batches->stream.get_last_error(&batches->stream));
}

void batches_open(struct batches *batches, const struct library_file *file, int part,
                  const int *fields, size_t count)
{
    *batches = (struct batches){.fields = program_allocate(count, sizeof *batches->fields)};
    library_read(file, part, fields, count, &batches->stream);
    check(batches, batches->stream.get_schema(&batches->stream, &batches->schema));
    if ((size_t)batches->schema.n_children != count)
        library_fail(LIBRARY_DAMAGED, "its rows do not have the columns that it promises");
    for (size_t i = 0; i < count; i++)
        batches->fields[i] = field_of(batches->schema.children[i]);
}

static void release_batch(struct batches *batches)
{
    if (batches->batch.release)
        batches->batch.release(&batches->batch);
}

bool batches_next(struct batches *batches)
{
    release_batch(batches);
    check(batches, batches->stream.get_next(&batches->stream, &batches->batch));
    return batches->batch.release != NULL;
}

void batches_close(struct batches *batches)
{
    release_batch(batches);
    batches->schema.release(&batches->schema);
    batches->stream.release(&batches->stream);
    free(batches->fields);
}
