/*
 * A column is one immutable array: a column_info, and an image of elements, a text's dictionary
 * and block hashes. docs/format.md is the contract for those bytes. An image of up to
 * COLUMN_SMALL_BYTES lives in memory and in the database, and a larger one in a file.
 *
 * column.c reads columns, and checks each block that it hands out. column_writer.c makes them: it
 * notes the bounds, numbers words with word_set.c, parks their rows in a spool.c, and leaves the
 * bytes to image_writer.c. dictionary.c works on a finished column's words, and reference.c knows
 * how users name an array.
 */
#pragma once

#include <stdatomic.h>

#include "base/dtype.h"
#include "base/util.h"
#include "column/dictionary.h"

#define COLUMN_SMALL_BYTES (64 * KIB)
#define COLUMN_BLOCK_BYTES MIB
#define COLUMN_HEADER_BYTES (4 * KIB)

/*
 * The kernel may copy several times slower unless a file offset and its address agree modulo this.
 */
#define COPY_ALIGNMENT 64

enum {
    TIME_ZONE_SIZE = 48
};

/* What is known of a column without reading it. */
struct column_info {
    enum dtype dtype;
    uint64_t rows;
    uint32_t width;        /* elements in a row of a 2-D array; 0 for 1-D */
    bool sorted;           /* ascending, with missing values last and -0 equal to 0 */
    uint64_t missing;      /* elements; NaN for floats, and otherwise marked in the validity */
    union scalar min, max; /* bounds on the other elements; 0 if there are none */

    uint32_t words;           /* text: the dictionary's size */
    uint64_t word_bytes;      /* text: its words' total length */
    struct spelling spelling; /* text: of its words */
    /* text: "" is a value like any other, and no way to write a missing one.
     * float64 without values: they were empty cells; see column_is_blank. */
    bool keeps_blanks;

    uint8_t time_digits;            /* timestamp: its unit is a second with 0, 3, 6 or 9 decimals */
    char time_zone[TIME_ZONE_SIZE]; /* timestamp: if there is one, the values are in UTC */

    uint64_t file; /* its number in the folder; 0 for a small column */
    uint64_t checksum;
    uint64_t series; /* if it has no image of its own, but is the first rows of this series */
};

/* Where large columns lie. Writers take their file numbers from `next_file`. */
struct column_folder {
    int fd;
    _Atomic uint64_t next_file;
    uint64_t max_text; /* the memory that all its writers' distinct words may take; 0 for any */
    _Atomic uint64_t text_held;
    _Atomic uint64_t written; /* by all its writers, ever */
};

struct column;

/*
 * How a column without an image is read. Each is as the function below, less the checks of range.
 */
struct column_methods {
    const void *(*rows)(const struct column *column, uint64_t first, uint64_t count,
                        struct error *error);
    bool (*read)(const struct column *column, uint64_t offset, size_t length, void *destination,
                 struct error *error);
    const uint8_t *(*validity)(const struct column *column, uint64_t first, uint64_t count,
                               struct error *error);
    bool (*dictionary)(const struct column *column, struct dictionary *words, struct error *error);
    void (*close)(struct column *column);
};

/* A column that can be read. Start from {0}, which column_close accepts too. */
struct column {
    struct column_info info;
    const char *image; /* NULL for a large column that has been written but not opened */
    int fd;            /* of an open large column */

    /* In place of an image, for one that series.h has joined. */
    const struct column_methods *methods;
    struct series *series;

    bool is_borrowed; /* it is a copy of one that stays open for longer, and that alone is closed */
};

static inline bool column_is_open(const struct column *column)
{
    return column->image || column->methods;
}

/* Whether some rows are marked as missing. Their elements are 0, and mean nothing. */
static inline bool column_has_validity(const struct column_info *info)
{
    return info->missing > 0 && !dtype_is_float(info->dtype);
}

/* All that says what a column's values mean, and nothing of its rows. */
struct column_info column_type_of(const struct column_info *info);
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
/* For those who hold many open columns. Only column_rows and column_dictionary work afterwards. */
void column_drop_descriptor(struct column *column);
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
/* For a column that has one: a bit for each of all its rows, set if it has a value. Only those
 * asked for may be read. */
const uint8_t *column_validity(const struct column *column, uint64_t first, uint64_t count,
                               struct error *error);
bool column_verify(const struct column *column, struct error *error);

static inline bool validity_has(const uint8_t *validity, uint64_t row)
{
    return validity[row / 8] >> row % 8 & 1;
}

enum {
    COLUMN_FILE_NAME_SIZE = sizeof "0123456789abcdef.npy"
};
void column_file_name(uint64_t file, char name[COLUMN_FILE_NAME_SIZE]);
/* False for a name that column_file_name would not give. */
bool column_file_number(const char *name, uint64_t *file);
/* Makes a new file, private to the owner, and gives its number. Returns a descriptor, or -1. */
int column_create_file(struct column_folder *folder, uint64_t *file, struct error *error);
/* For reading. Returns a descriptor, or -1 with errno set. */
int column_open_file(const struct column_folder *folder, const char *name);
/* Refuses a file that the disk could not hold, before it has been filled for everyone. */
bool column_check_room(const struct column_folder *folder, uint64_t bytes, struct error *error);
/* Comes before each write to such a file, whose length is seldom known. It checks now and then. */
bool column_watch_room(struct column_folder *folder, uint64_t bytes, struct error *error);
/*
 * Does not wait for its blocks to be freed, and does nothing for file 0. A failure is logged, and
 * left to the next sweep.
 */
void column_remove_file(const struct column_folder *folder, uint64_t file);
