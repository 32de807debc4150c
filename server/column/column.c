/*
 * Reading columns. A large one is both mapped, for callers that want pointers, and read with
 * pread, which is faster for copies. A mapped page that the file cannot back raises SIGBUS, so the
 * kernel is asked to bring each stretch in, and to say if it cannot, before it is touched.
 */
#include "column/column.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"
#include "column/hash.h"
#include "column/npy_header.h"
#include "column/word_reader.h"

#define MAX_PART_BYTES (UINT64_C(1) << 56)

enum {
    BLOCKS_PER_STEP = 16
};

struct column_info column_type_of(const struct column_info *info)
{
    struct column_info type = {
        .dtype = info->dtype,
        .width = info->width,
        .keeps_blanks = info->keeps_blanks,
        .time_digits = info->time_digits,
    };
    memcpy(type.time_zone, info->time_zone, sizeof type.time_zone);
    return type;
}

uint64_t column_elements(const struct column_info *info)
{
    return info->rows * MAX(info->width, 1);
}

uint64_t column_row_bytes(const struct column_info *info)
{
    return MAX(info->width, 1) * dtype_size(info->dtype);
}

uint64_t column_data_bytes(const struct column_info *info)
{
    return info->rows * column_row_bytes(info);
}

static uint64_t validity_offset(const struct column_info *info)
{
    uint64_t bytes = round_up(column_data_bytes(info), 8);
    if (info->dtype == DTYPE_TEXT)
        bytes += (info->words + UINT64_C(1)) * sizeof(uint64_t) + round_up(info->word_bytes, 8);
    return bytes;
}

uint64_t column_hashed_bytes(const struct column_info *info)
{
    return validity_offset(info) + (column_has_validity(info) ? divide_up(info->rows, 64) * 8 : 0);
}

static uint64_t hash_bytes(const struct column_info *info)
{
    return divide_up(column_hashed_bytes(info), COLUMN_BLOCK_BYTES) * sizeof(uint64_t);
}

uint64_t column_image_bytes(const struct column_info *info)
{
    return column_hashed_bytes(info) + hash_bytes(info);
}

static bool damaged(const struct column_info *info, const char *fault, struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE] = "in the database";
    if (info->file)
        column_file_name(info->file, name);
    return error_set(error, ERROR_DAMAGED_ARRAY,
                     "a stored array (%s) %s; upload or compute it again", name, fault);
}

static bool check_hash(const struct column_info *info, const void *data, size_t length,
                       uint64_t hash, struct error *error)
{
    return XXH3_64bits(data, length) == hash || damaged(info, "fails its checksum", error);
}

static size_t block_bytes(const struct column_info *info, uint64_t block)
{
    return MIN(COLUMN_BLOCK_BYTES, column_hashed_bytes(info) - block * COLUMN_BLOCK_BYTES);
}

static bool read_image(const struct column *column, uint64_t offset, size_t length, void *out,
                       struct error *error)
{
    return file_read_at(column->fd, out, length, COLUMN_HEADER_BYTES + offset, error) ||
           damaged(&column->info, "cannot be read whole", error);
}

static bool read_block(const struct column *column, uint64_t block, void *out, struct error *error)
{
    const struct column_info *info = &column->info;
    uint64_t hash, hash_offset = column_hashed_bytes(info) + block * sizeof hash;
    size_t length = block_bytes(info, block);
    if (!read_image(column, hash_offset, sizeof hash, &hash, error))
        return false;
    if (!read_image(column, block * COLUMN_BLOCK_BYTES, length, out, error))
        return false;
    return check_hash(info, out, length, hash, error);
}

static bool has_right_size(const struct column *column)
{
    struct stat status;
    if (fstat(column->fd, &status) != 0)
        return false;
    return (uint64_t)status.st_size == COLUMN_HEADER_BYTES + column_image_bytes(&column->info);
}

/* Makes a stretch of the image safe to touch. On a kernel too old to populate, the size must do. */
static bool bring_in(const struct column *column, uint64_t offset, uint64_t length,
                     struct error *error)
{
    if (!column->info.file)
        return true;
    if (column->fd >= 0 && !has_right_size(column))
        return damaged(&column->info, "has the wrong size", error);
    const char *start = column->image + offset;
    size_t skew = (uintptr_t)start % (size_t)getpagesize();
    if (madvise((void *)(start - skew), length + skew, MADV_POPULATE_READ) != 0 && errno == EFAULT)
        return damaged(&column->info, "cannot be read whole", error);
    return true;
}

struct block_range {
    const struct column *column;
    uint64_t first, end;
};

static bool check_some_blocks(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct block_range *range = context;
    const struct column *column = range->column;
    const struct column_info *info = &column->info;
    const uint64_t *hashes = (const void *)(column->image + column_hashed_bytes(info));
    uint64_t first = range->first + index * BLOCKS_PER_STEP;
    for (uint64_t block = first; block < MIN(first + BLOCKS_PER_STEP, range->end); block++) {
        uint64_t offset = block * COLUMN_BLOCK_BYTES, length = block_bytes(info, block);
        if (!bring_in(column, offset, length, error) ||
            !check_hash(info, column->image + offset, length, hashes[block], error))
            return false;
    }
    return true;
}

static bool check_stretch(const struct column *column, uint64_t offset, uint64_t length,
                          struct error *error)
{
    if (length == 0)
        return true;
    struct block_range range = {.column = column,
                                .first = offset / COLUMN_BLOCK_BYTES,
                                .end = divide_up(offset + length, COLUMN_BLOCK_BYTES)};
    size_t steps = divide_up(range.end - range.first, BLOCKS_PER_STEP);
    if (!bring_in(column, column_hashed_bytes(&column->info), hash_bytes(&column->info), error))
        return false;
    return parallel_for(steps, check_some_blocks, &range, error);
}

static bool check_hashes(const struct column *column, struct error *error)
{
    const struct column_info *info = &column->info;
    uint64_t offset = column_hashed_bytes(info);
    if (!bring_in(column, offset, hash_bytes(info), error))
        return false;
    return check_hash(info, column->image + offset, hash_bytes(info), info->checksum, error);
}

static bool open_small(struct column *column, const void *image, size_t length, struct error *error)
{
    if (length != column_image_bytes(&column->info))
        return damaged(&column->info, "has the wrong size", error);
    char *copy = malloc(length + 1);
    if (!copy)
        return error_memory(error);
    column->image = length > 0 ? memcpy(copy, image, length) : memset(copy, 0, 1);
    return check_stretch(column, 0, column_hashed_bytes(&column->info), error);
}

static bool open_large(struct column *column, const struct column_folder *folder,
                       struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE];
    column_file_name(column->info.file, name);
    int fd = column_open_file(folder, name);
    if (fd < 0)
        return errno == ENOENT ? damaged(&column->info, "is missing", error)
                               : error_errno(error, "cannot open the array file %s", name);
    size_t length = COLUMN_HEADER_BYTES + column_image_bytes(&column->info);
    char *mapping = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        error_fill_errno(error, "cannot map the array file %s", name);
        close(fd);
        return false;
    }
    column->fd = fd;
    column->image = mapping + COLUMN_HEADER_BYTES;
    return true;
}

bool column_open(struct column *column, const struct column_info *info,
                 const struct column_folder *folder, const void *small_image, size_t small_bytes,
                 struct error *error)
{
    *column = (struct column){.info = *info};
    info = &column->info;
    if ((unsigned)info->dtype >= DTYPE_COUNT || info->word_bytes > MAX_PART_BYTES ||
        info->rows > MAX_PART_BYTES / column_row_bytes(info))
        return damaged(info, "has an impossible description", error);
    bool opened = info->file ? open_large(column, folder, error)
                             : open_small(column, small_image, small_bytes, error);
    if (opened && check_hashes(column, error))
        return true;
    column_close(column);
    return false;
}

void column_drop_descriptor(struct column *column)
{
    if (column->info.file && column->fd >= 0)
        close(column->fd);
    column->fd = -1;
}

void column_close(struct column *column)
{
    if (column->is_borrowed) {
        column->is_borrowed = false;
    } else if (column->methods) {
        column->methods->close(column);
    } else if (!column->info.file) {
        free((void *)column->image);
    } else if (column->image) {
        munmap((void *)(column->image - COLUMN_HEADER_BYTES),
               COLUMN_HEADER_BYTES + column_image_bytes(&column->info));
        column_drop_descriptor(column);
    }
    column->methods = NULL;
    column->image = NULL;
}

static bool check_request(const struct column *column, uint64_t first, uint64_t count,
                          uint64_t limit, struct error *error)
{
    return (column_is_open(column) && first <= limit && count <= limit - first) ||
           error_set(error, ERROR_INTERNAL, "an array was read past its end, or while closed");
}

const void *column_rows(const struct column *column, uint64_t first, uint64_t count,
                        struct error *error)
{
    uint64_t row_bytes = column_row_bytes(&column->info);
    if (!check_request(column, first, count, column->info.rows, error))
        return NULL;
    if (column->methods)
        return column->methods->rows(column, first, count, error);
    if (column->info.file && !check_stretch(column, first * row_bytes, count * row_bytes, error))
        return NULL;
    return column->image + first * row_bytes;
}

static bool read_part_of_block(const struct column *column, uint64_t offset, size_t length,
                               void *out, struct error *error)
{
    char *block = aligned_alloc(COPY_ALIGNMENT, COLUMN_BLOCK_BYTES);
    if (!block)
        return error_memory(error);
    bool ok = read_block(column, offset / COLUMN_BLOCK_BYTES, block, error);
    if (ok)
        memcpy(out, block + offset % COLUMN_BLOCK_BYTES, length);
    free(block);
    return ok;
}

bool column_read(const struct column *column, uint64_t offset, size_t length, void *destination,
                 struct error *error)
{
    if (!check_request(column, offset, length, column_data_bytes(&column->info), error))
        return false;
    if (column->methods)
        return column->methods->read(column, offset, length, destination, error);
    if (!column->info.file && length > 0) {
        memcpy(destination, column->image + offset, length);
        return true;
    }
    for (char *out = destination; length > 0;) {
        uint64_t block = offset / COLUMN_BLOCK_BYTES;
        size_t step = MIN(length, COLUMN_BLOCK_BYTES - offset % COLUMN_BLOCK_BYTES);
        if (step == block_bytes(&column->info, block)
                ? !read_block(column, block, out, error)
                : !read_part_of_block(column, offset, step, out, error))
            return false;
        out += step;
        offset += step;
        length -= step;
    }
    return true;
}

/* Where the words lie; nothing of them is checked. */
static struct dictionary locate_dictionary(const struct column *column)
{
    const struct column_info *info = &column->info;
    const uint64_t *starts = (const void *)(column->image + round_up(column_data_bytes(info), 8));
    return (struct dictionary){
        .count = info->words, .starts = starts, .text = (const char *)(starts + info->words + 1)};
}

bool column_dictionary(const struct column *column, struct dictionary *dictionary,
                       struct error *error)
{
    const struct column_info *info = &column->info;
    if (!column_is_open(column) || info->dtype != DTYPE_TEXT)
        return error_set(error, ERROR_INTERNAL, "only an open text array has a dictionary");
    if (column->methods)
        return column->methods->dictionary(column, dictionary, error);
    uint64_t offset = round_up(column_data_bytes(info), 8);
    if (info->file && !check_stretch(column, offset, validity_offset(info) - offset, error))
        return false;
    *dictionary = locate_dictionary(column);
    const uint64_t *starts = dictionary->starts;
    bool ordered = starts[0] == 0 && starts[info->words] == info->word_bytes;
    for (uint32_t i = 0; i < info->words; i++)
        ordered &= starts[i] <= starts[i + 1];
    return ordered || damaged(info, "has a malformed dictionary", error);
}

bool word_reader_open(struct word_reader *reader, const struct column *column, bool checks_all,
                      struct error *error)
{
    *reader = (struct word_reader){.column = column};
    if (checks_all || !column->info.file || !column->image)
        return column_dictionary(column, &reader->words, error);
    reader->words = locate_dictionary(column);
    reader->is_checked = calloc(divide_up(validity_offset(&column->info), COLUMN_BLOCK_BYTES), 1);
    return reader->is_checked || error_memory(error);
}

static bool check_once(struct word_reader *reader, const void *start, uint64_t length,
                       struct error *error)
{
    uint64_t offset = (uint64_t)((const char *)start - reader->column->image);
    for (uint64_t block = offset / COLUMN_BLOCK_BYTES;
         length > 0 && block * COLUMN_BLOCK_BYTES < offset + length; block++) {
        if (!reader->is_checked[block] &&
            !check_stretch(reader->column, block * COLUMN_BLOCK_BYTES, 1, error))
            return false;
        reader->is_checked[block] = true;
    }
    return true;
}

static bool check_word(struct word_reader *reader, uint32_t code, struct error *error)
{
    const struct column_info *info = &reader->column->info;
    const uint64_t *starts = reader->words.starts + code;
    if (!check_once(reader, starts, 2 * sizeof *starts, error))
        return false;
    if (starts[0] > starts[1] || starts[1] > info->word_bytes)
        return damaged(info, "has a malformed dictionary", error);
    return check_once(reader, reader->words.text + starts[0], starts[1] - starts[0], error);
}

const char *word_reader_get(struct word_reader *reader, uint32_t code, size_t *length,
                            struct error *error)
{
    if (code >= reader->words.count) {
        error_fill(error, ERROR_DAMAGED_ARRAY, "", "a stored text is not in its dictionary");
        return NULL;
    }
    if (reader->is_checked && !check_word(reader, code, error))
        return NULL;
    return dictionary_word(&reader->words, code, length);
}

void word_reader_close(struct word_reader *reader)
{
    free(reader->is_checked);
}

const uint8_t *column_validity(const struct column *column, uint64_t first, uint64_t count,
                               struct error *error)
{
    const struct column_info *info = &column->info;
    uint64_t offset = validity_offset(info), end = divide_up(first + count, 8);
    if (!check_request(column, first, count, column_has_validity(info) ? info->rows : 0, error))
        return NULL;
    if (column->methods)
        return column->methods->validity(column, first, count, error);
    if (info->file && !check_stretch(column, offset + first / 8, end - first / 8, error))
        return NULL;
    return (const uint8_t *)column->image + offset;
}

static bool check_header(const struct column *column, struct error *error)
{
    char descr[NPY_DESCR_SIZE];
    struct bytes header = {0};
    npy_descr(column->info.dtype, descr);
    npy_put_header(&header, descr, column->info.rows, column->info.width, COLUMN_HEADER_BYTES);
    char found[COLUMN_HEADER_BYTES];
    bool ok = bytes_check(&header, error);
    if (ok && (!file_read_at(column->fd, found, sizeof found, 0, error) ||
               memcmp(found, header.data, sizeof found) != 0))
        ok = damaged(&column->info, "has a damaged header", error);
    bytes_free(&header);
    return ok;
}

bool column_verify(const struct column *column, struct error *error)
{
    if (!check_request(column, 0, 0, 0, error) || !check_hashes(column, error))
        return false;
    if (!check_stretch(column, 0, column_hashed_bytes(&column->info), error))
        return false;
    return !column->info.file || check_header(column, error);
}
