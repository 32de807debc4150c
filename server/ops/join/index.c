#include "ops/join/index.h"

#include "base/clock.h"
#include "ops/join/program.h"

enum {
    HASHED_SLOTS_PER_ROW = 2,
    DIRECT_SLOTS_PER_ROW = 4, /* at most; a hash table with its words is as large */
    FEW_SLOTS = 1024
};

int64_t join_units_in_day(const struct column_info *type)
{
    return type->dtype == DTYPE_TIMESTAMP ? DAY_SECONDS * time_units(type->time_digits) : 1;
}

struct key_index key_index_plan(const struct column_info *keys, size_t count)
{
    struct key_index index = {.rows = keys[0].rows, .key_count = count};
    uint64_t values = 0; /* that the last word can have so far; 0 if it is full */
    for (size_t i = 0; i < count; i++) {
        bool is_float = dtype_is_float(keys[i].dtype);
        struct packed_key *key = &index.keys[i];
        key->type = keys[i];
        key->low = is_float ? 0 : keys[i].min.u;
        key->span = is_float ? UINT64_MAX : keys[i].max.u - keys[i].min.u;
        key->stride = values;
        if (__builtin_mul_overflow(key->stride, key->span + 1, &values) || values == 0) {
            key->stride = 1;
            values = key->span + 1;
            index.word_count++;
        }
        key->word = index.word_count - 1;
    }
    index.is_direct = index.word_count == 1 && values > 0 &&
                      values <= DIRECT_SLOTS_PER_ROW * index.rows + FEW_SLOTS;
    index.slots = index.is_direct ? values : HASHED_SLOTS_PER_ROW * index.rows + 1;
    return index;
}

uint64_t key_index_row_bytes(const struct key_index *index)
{
    return index->word_count * sizeof(uint64_t) + sizeof(uint32_t);
}

uint64_t key_index_bytes(const struct key_index *index)
{
    return index->slots * sizeof(uint32_t) + index->rows * key_index_row_bytes(index);
}

/* How many units of `a` make one of `b`, if they are the finer; else 1. */
static int64_t finer_by(const struct column_info *a, const struct column_info *b)
{
    return MAX(join_units_in_day(a) / join_units_in_day(b), 1);
}

#define KEY_ARGUMENTS(key, column)                                                             \
    arg_buffer((column)->buffer), arg_buffer((column)->present),                               \
        arg_u32(element_type((column)->info.dtype)), arg_u32(element_type((key)->type.dtype)), \
        arg_u64(finer_by(&(key)->type, &(column)->info)),                                      \
        arg_u64(finer_by(&(column)->info, &(key)->type)), arg_u64((key)->low),                 \
        arg_u64((key)->span)

#define TABLE_ARGUMENTS(index)                                                         \
    arg_u32((index)->word_count), arg_u32((index)->is_direct), arg_u64((index)->seed), \
        arg_u64((index)->slots)

/* Returns the words, and marks the rows that can have no group. */
static struct buffer *pack(struct run *run, const struct key_index *index,
                           const struct device_table *keys, struct buffer *groups)
{
    uint64_t rows = table_rows(keys);
    struct buffer *words = run_alloc(run, rows * index->word_count * sizeof(uint64_t));
    for (size_t i = 0; i < index->key_count; i++) {
        const struct packed_key *key = &index->keys[i];
        launch_by_row(run, join_program(run), "pack_key", rows,
                      KEY_ARGUMENTS(key, &keys->columns[i]), arg_u64(rows), arg_u32(i == 0),
                      arg_u32(key->word), arg_u32(i == 0 || key->word != key[-1].word),
                      arg_u64(key->stride), arg_buffer(words), arg_buffer(groups));
    }
    return words;
}

bool key_index_build(struct run *run, struct key_index *index, const struct device_table *keys)
{
    uint32_t has_repeats = 0;
    struct program *program = join_program(run);
    struct buffer *groups = run_alloc(run, index->rows * sizeof(uint32_t));
    struct buffer *report = run_alloc(run, sizeof has_repeats);
    index->seed = (uint64_t)clock_wall_us(); /* so that no table of keys always collides */
    index->table = run_alloc(run, index->slots * sizeof(uint32_t));
    index->words = pack(run, index, keys, groups);
    run_fill(run, index->table, 0, index->slots * sizeof(uint32_t), 0xFF);
    run_fill(run, report, 0, sizeof has_repeats, 0);
    launch_by_row(run, program, "insert_keys", index->rows, arg_buffer(index->words),
                  arg_buffer(groups), arg_u64(index->rows), TABLE_ARGUMENTS(index),
                  arg_buffer(index->table), arg_buffer(report));
    run_read(run, report, 0, sizeof has_repeats, &has_repeats);
    index->has_repeats = has_repeats;
    run_release(run, report);
    run_release(run, groups);
    if (index->is_direct) {
        run_release(run, index->words);
        index->words = NULL;
    }
    return run_ok(run);
}

struct device_column key_index_find(struct run *run, const struct key_index *index,
                                    const struct device_table *keys)
{
    uint64_t rows = table_rows(keys);
    struct device_column groups = column_alloc(run, NULL, DTYPE_UINT32, rows);
    if (index->is_direct && index->key_count == 1) {
        launch_by_row(run, join_program(run), "find_direct", rows,
                      KEY_ARGUMENTS(index->keys, keys->columns), arg_u64(rows),
                      arg_buffer(index->table), arg_buffer(groups.buffer));
        return groups;
    }
    struct buffer *words = pack(run, index, keys, groups.buffer);
    launch_by_row(run, join_program(run), "find_packed", rows, arg_buffer(words), arg_u64(rows),
                  TABLE_ARGUMENTS(index), arg_buffer(index->table), arg_buffer(index->words),
                  arg_u64(index->rows), arg_buffer(groups.buffer));
    run_release(run, words);
    return groups;
}
