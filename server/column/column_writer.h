/* Builds a column from a stream of elements, and notes its column_info on the way. */
#pragma once

#include "column/column.h"

#define NO_WORD UINT32_MAX /* the provisional number of a missing text */

struct column_writer;

/* Without a folder the image stays in memory, however large. */
struct column_writer *column_writer_open(struct column_folder *folder, enum dtype dtype,
                                         uint32_t width, struct error *error);

/* The same for a type that has more to it, as column_type_of gives it. */
struct column_writer *column_writer_open_as(struct column_folder *folder,
                                            const struct column_info *type, struct error *error);
/* Makes it a column that no crash need leave whole, so that nothing of it is synced. */
void column_writer_skip_sync(struct column_writer *writer);

/* Appends numbers of the column's type. */
bool column_writer_append(struct column_writer *writer, const void *elements, size_t count,
                          struct error *error);
/* Appends one number, which must lie in the type's range. */
bool column_writer_append_number(struct column_writer *writer, union scalar value,
                                 struct error *error);
/* Appends one row of text, which must be UTF-8. */
bool column_writer_append_word(struct column_writer *writer, const char *word, size_t length,
                               struct error *error);
/* Appends rows of text by NO_WORD or a word's number; each is used. It overwrites `numbers`. */
bool column_writer_append_words(struct column_writer *writer, const struct dictionary *words,
                                uint32_t *numbers, size_t count, struct error *error);
/*
 * The same in two steps, of which the first is most of the work, and may run on many threads
 * while another appends. It fills `found` with NO_WORD or the writer's own number for each word,
 * unless too many words have been new of late for that to pay, when it is false.
 */
bool column_writer_find_words(struct column_writer *writer, const struct dictionary *words,
                              uint32_t *found);
bool column_writer_append_found(struct column_writer *writer, const struct dictionary *words,
                                uint32_t *found, uint32_t *numbers, size_t count,
                                struct error *error);
/*
 * Appends rows of text by their codes. Every call on a writer names the same dictionary, which
 * must outlive it; only the words in use are kept. Not to be mixed with appending words.
 */
bool column_writer_append_codes(struct column_writer *writer, const struct dictionary *dictionary,
                                const uint32_t *codes, size_t count, struct error *error);

/* Appends whole rows that have no value. It goes with each of the ways above. */
bool column_writer_append_missing(struct column_writer *writer, uint64_t rows, struct error *error);
/*
 * Appends whole rows, of codes if there is a dictionary. Those whose byte in `present` is 0 are
 * missing, whatever their elements; if it is NULL, none is.
 */
bool column_writer_append_rows(struct column_writer *writer, const struct dictionary *dictionary,
                               const void *elements, const uint8_t *present, size_t rows,
                               struct error *error);

/*
 * Frees the writer, whatever the outcome. On success a large column's file and its folder are
 * synced; on failure no file is left.
 */
bool column_writer_finish(struct column_writer *writer, struct column *column, struct error *error);
/* Frees the writer, which may be NULL, and removes its file. */
void column_writer_abort(struct column_writer *writer);
