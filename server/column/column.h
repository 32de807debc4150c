/*
 * A column is one immutable array. Its image is a stored format, which every later release must
 * read. All of it is little-endian:
 *
 *     elements   rows * max(width, 1) of them, row by row; for text, uint32 codes
 *     starts     text only: words + 1 uint64 offsets into the words, the first being 0
 *     words      text only: word_bytes of UTF-8, distinct, ascending by bytes, each in use
 *     hashes     a uint64 for each COLUMN_BLOCK_BYTES of all the above; the last block may be short
 *
 * The elements and the words are each padded with zeros to a multiple of 8 bytes. A hash is XXH3's,
 * of 64 bits and unseeded, and covers the padding too. The checksum is the hash of the hashes, so
 * any stretch can be checked without reading the rest.
 *
 * An image of up to COLUMN_SMALL_BYTES lives in memory and in the database. A larger one is a file
 * in the column folder, behind a version 1.0 .npy header of COLUMN_HEADER_BYTES that lets NumPy
 * open the elements. The header repeats the column_info, and only column_verify reads it.
 */
#pragma once

#include <stdatomic.h>

#include "base/dtype.h"
#include "base/util.h"
#include "column/dictionary.h"

#define COLUMN_SMALL_BYTES (64 * KIB)
#define COLUMN_BLOCK_BYTES MIB
#define COLUMN_HEADER_BYTES (4 * KIB)

/* The kernel may copy several times slower unless a file offset and its address agree modulo this.
 */
#define COPY_ALIGNMENT 64

/* What is known of a column without reading it. */
struct column_info {
    enum dtype dtype;
    uint64_t rows;
    uint32_t width;        /* elements in a row of a 2-D array; 0 for 1-D */
    bool sorted;           /* ascending, with NaN last and -0 equal to 0 */
    uint64_t missing;      /* how many are NaN */
    union scalar min, max; /* bounds on the other elements; 0 if there are none */

    uint32_t words;           /* text: the dictionary's size */
    uint64_t word_bytes;      /* text: its words' total length */
    struct spelling spelling; /* text: of its words */

    uint64_t file; /* its number in the folder; 0 for a small column */
    uint64_t checksum;
};

/* Where large columns lie. Writers take their file numbers from `next_file`. */
struct column_folder {
    int fd;
    _Atomic uint64_t next_file;
};

/* A column that can be read. Start from {0}, which column_close accepts too. */
struct column {
    struct column_info info;
    const char *image; /* NULL for a large column that has been written but not opened */
    int fd;            /* of an open large column */
};

uint64_t column_elements(const struct column_info *info);
uint64_t column_row_bytes(const struct column_info *info);
uint64_t column_data_bytes(const struct column_info *info);
/* The image without its hashes. */
uint64_t column_hashed_bytes(const struct column_info *info);
uint64_t column_image_bytes(const struct column_info *info);

/* Opens a large column, or copies and checks a small one's image. */
bool column_open(struct column *column, const struct column_info *info,
                 const struct column_folder *folder, const void *small_image, size_t small_bytes,
                 struct error *error);
void column_close(struct column *column);

/*
 * Ways to the contents. Each checks the blocks that it hands out, every time, and fails with
 * ERROR_DAMAGED_ARRAY. (An image in memory is checked once, when it is opened.) Several threads
 * may call them at once.
 */
const void *column_rows(const struct column *column, uint64_t first, uint64_t count,
                        struct error *error);
/* Copies bytes of the elements; fastest when the stretch starts and ends on a block's edge. */
bool column_read(const struct column *column, uint64_t offset, size_t length, void *destination,
                 struct error *error);
bool column_dictionary(const struct column *column, struct dictionary *dictionary,
                       struct error *error);
bool column_verify(const struct column *column, struct error *error);

enum {
    COLUMN_FILE_NAME_SIZE = sizeof "0123456789abcdef.npy"
};
void column_file_name(uint64_t file, char name[COLUMN_FILE_NAME_SIZE]);
/* False for a name that column_file_name would not give. */
bool column_file_number(const char *name, uint64_t *file);
/* Makes a new file, private to the owner, and gives its number. Returns a descriptor, or -1. */
int column_create_file(struct column_folder *folder, uint64_t *file, struct error *error);
/* Does nothing for file 0. A failure is logged, and left to the next sweep. */
void column_remove_file(const struct column_folder *folder, uint64_t file);
