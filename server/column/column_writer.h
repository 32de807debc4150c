/* Builds a column from a stream of elements, and notes its column_info on the way. */
#pragma once

#include "column/column.h"

struct column_writer;

/* Without a folder the image stays in memory, however large. */
struct column_writer *column_writer_open(struct column_folder *folder, enum dtype dtype,
                                         uint32_t width, struct error *error);

/* Makes it a column that no crash need leave whole, so that nothing of it is synced. */
void column_writer_skip_sync(struct column_writer *writer);

/* Appends numbers of the column's type. */
bool column_writer_append(struct column_writer *writer, const void *elements, size_t count,
                          struct error *error);
/* Appends one number, which must lie in the type's range. Not to be mixed with the above. */
bool column_writer_append_number(struct column_writer *writer, union scalar value,
                                 struct error *error);
/* Appends one row of text, which must be UTF-8. */
bool column_writer_append_word(struct column_writer *writer, const char *word, size_t length,
                               struct error *error);
/*
 * Appends rows of text by their codes. Every call on a writer names the same dictionary, which
 * must outlive it; only the words in use are kept. Not to be mixed with appending words.
 */
bool column_writer_append_codes(struct column_writer *writer, const struct dictionary *dictionary,
                                const uint32_t *codes, size_t count, struct error *error);

/*
 * Frees the writer, whatever the outcome. On success a large column's file and its folder are
 * synced; on failure no file is left.
 */
bool column_writer_finish(struct column_writer *writer, struct column *column, struct error *error);
/* Frees the writer, which may be NULL, and removes its file. */
void column_writer_abort(struct column_writer *writer);
