/* Puts elements in a column's image, and surveys them for its bounds and order. */
#include "base/conveyor.h"
#include "column/writer_state.h"

#define SURVEY_APART_BYTES (4 * MIB)

enum {
    SURVEY_STRIDE = 256 /* a fixed trip count, which the compiler vectorises at -O2 */
};

/* Each notes elements 1 to `count`, the one before them having been seen. x != x finds NaN. */
#define DEFINE_SURVEY(type, member)                                                         \
    typedef type unaligned_##type __attribute__((aligned(1), may_alias));                   \
    static inline __attribute__((always_inline)) void survey_stride_##type(                 \
        struct column_info *info, const unaligned_##type *x, size_t count)                  \
    {                                                                                       \
        type min = (type)info->min.member, max = (type)info->max.member;                    \
        unsigned missing = 0, descents = 0;                                                 \
        for (size_t i = 1; i <= count; i++) {                                               \
            min = x[i] < min ? x[i] : min;                                                  \
            max = x[i] > max ? x[i] : max;                                                  \
            missing += x[i] != x[i];                                                        \
        }                                                                                   \
        if (info->sorted) {                                                                 \
            for (size_t i = 1; i <= count; i++)                                             \
                descents |= !(x[i - 1] <= x[i]) & (x[i] == x[i]);                           \
        }                                                                                   \
        info->min.member = min;                                                             \
        info->max.member = max;                                                             \
        info->missing += missing;                                                           \
        info->sorted &= !descents;                                                          \
    }                                                                                       \
    static void survey_##type(struct column_info *info, const void *elements, size_t count) \
    {                                                                                       \
        const unaligned_##type *x = elements;                                               \
        for (; count >= SURVEY_STRIDE; count -= SURVEY_STRIDE, x += SURVEY_STRIDE)          \
            survey_stride_##type(info, x, SURVEY_STRIDE);                                   \
        survey_stride_##type(info, x, count);                                               \
    }

// NOLINTBEGIN(bugprone-signed-char-misuse, cert-str34-c): int8 is a number here
DEFINE_SURVEY(int8_t, i)
// NOLINTEND(bugprone-signed-char-misuse, cert-str34-c)
DEFINE_SURVEY(int16_t, i)
DEFINE_SURVEY(int32_t, i)
DEFINE_SURVEY(int64_t, i)
DEFINE_SURVEY(uint8_t, u)
DEFINE_SURVEY(uint16_t, u)
DEFINE_SURVEY(uint32_t, u)
DEFINE_SURVEY(uint64_t, u)
DEFINE_SURVEY(float, f)
DEFINE_SURVEY(double, f)

static void survey(struct column_writer *writer, const void *elements, size_t count)
{
    static void (*const surveys[DTYPE_COUNT])(struct column_info *, const void *, size_t) = {
        [DTYPE_INT8] = survey_int8_t,     [DTYPE_INT16] = survey_int16_t,
        [DTYPE_INT32] = survey_int32_t,   [DTYPE_INT64] = survey_int64_t,
        [DTYPE_UINT8] = survey_uint8_t,   [DTYPE_UINT16] = survey_uint16_t,
        [DTYPE_UINT32] = survey_uint32_t, [DTYPE_UINT64] = survey_uint64_t,
        [DTYPE_FLOAT32] = survey_float,   [DTYPE_FLOAT64] = survey_double,
        [DTYPE_TEXT] = survey_uint32_t,   [DTYPE_BOOL] = survey_uint8_t,
        [DTYPE_DATE] = survey_int32_t,    [DTYPE_TIMESTAMP] = survey_int64_t,
    };
    enum dtype dtype = writer->info.dtype;
    writer->info.sorted &= !column_has_validity(&writer->info);
    uint64_t seam[2];
    dtype_store(dtype, seam, 0, writer->last);
    dtype_store(dtype, seam, 1, dtype_load(dtype, elements, 0));
    surveys[dtype](&writer->info, seam, 1);
    surveys[dtype](&writer->info, elements, count - 1);
    writer->last = dtype_load(dtype, elements, count - 1);
    writer->elements += count;
}

struct appending {
    struct column_writer *writer;
    const void *elements;
    size_t count;
};

/* A file takes one write at a time, so all that a second thread can take over is the survey. */
static bool write_or_survey(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct appending *appending = context;
    struct column_writer *writer = appending->writer;
    if (index == 0)
        return image_writer_append(&writer->image, appending->elements,
                                   appending->count * dtype_size(writer->info.dtype), error);
    survey(writer, appending->elements, appending->count);
    return true;
}

bool column_put_elements(struct column_writer *writer, const void *elements, size_t count,
                         struct error *error)
{
    struct appending appending = {.writer = writer, .elements = elements, .count = count};
    bool is_large = count * dtype_size(writer->info.dtype) >= SURVEY_APART_BYTES;
    return count == 0 || parallel_for_if(is_large, 2, write_or_survey, &appending, error);
}

/* The survey does not see these zeros. */
bool column_put_missing(struct column_writer *writer, uint64_t rows, struct error *error)
{
    static const char zeros[4 * KIB];
    uint64_t width = MAX(writer->info.width, 1), bytes = rows * column_row_bytes(&writer->info);
    bool ok = validity_writer_skip(&writer->validity, writer->elements / width, rows, error);
    writer->elements += rows * width;
    writer->info.missing += rows * width;
    for (uint64_t done = 0; ok && done < bytes; done += sizeof zeros)
        ok = image_writer_append(&writer->image, zeros, MIN(bytes - done, sizeof zeros), error);
    return ok;
}
