/*
 * Text keys are compared in the codes of the side that is not indexed. Whatever is kept of the two
 * dictionaries on the device is then no longer than the indexed side's.
 */
#include <inttypes.h>

#include "column/widening.h"
#include "kinds/join/join.h"
#include "ops/join/take.h"

enum {
    /* For a row of a slice: its place, a pair, and a column as it is read, taken and converted. */
    WORKING_BYTES = 8 + 8 + 4 * 9,
    CPU_ROWS_PER_UNIT = 1 << 23, /* between checkpoints */
    GPU_ROWS = 1 << 30,
    LEAST_SPARE_BYTES = 16 << 10 /* beside the index, for the slices */
};

static bool is_text(const struct join_column *key)
{
    return key->sources[SIDE_A]->info.dtype == DTYPE_TEXT &&
           key->sources[SIDE_B]->info.dtype == DTYPE_TEXT;
}

/* What becomes a struct word_maps, once it is known to fit. */
struct host_maps {
    uint32_t *matching, *merged, *insertions;
    uint32_t count, insertion_count;
};

/* One code more, as a column without words has missing rows of code 0. */
static uint64_t code_bytes(uint32_t count)
{
    return (count + 1UL) * sizeof(uint32_t);
}

static struct device_column upload_codes(struct run *run, const uint32_t *codes, uint32_t count)
{
    return (struct device_column){
        .info = {.dtype = DTYPE_TEXT, .rows = count},
        .buffer = run_upload(run, codes, code_bytes(count)),
    };
}

static uint64_t maps_bytes(const struct joiner *join, const struct host_maps *maps)
{
    if (join->plan->how != HOW_FULL)
        return code_bytes(maps->count);
    return 2 * code_bytes(maps->count) + code_bytes(maps->insertion_count);
}

static void upload_maps(struct joiner *join, size_t key, const struct host_maps *maps)
{
    struct run *run = join->run;
    struct join_column *column = &join->plan->columns[key];
    join->words[key].matching = upload_codes(run, maps->matching, maps->count);
    if (join->plan->how == HOW_FULL) {
        output_form(join->job, column->name)->words = &column->words;
        join->words[key].merged = upload_codes(run, maps->merged, maps->count);
        join->words[key].insertions = upload_codes(run, maps->insertions, maps->insertion_count);
    }
}

/* Also gives `info`, which is the indexed key's, the bounds of its matching codes. */
static bool map_words(struct joiner *join, size_t key, struct column_info *info,
                      struct host_maps *maps)
{
    struct run *run = join->run;
    struct join_column *column = &join->plan->columns[key];
    struct input *other = column->sources[!join->plan->indexed];
    const struct dictionary *own_words =
        input_dictionary(run, column->sources[join->plan->indexed]);
    const struct dictionary *other_words = input_dictionary(run, other);
    if (!run_ok(run))
        return false;
    uint32_t count = own_words->count, insertion_count = 0;
    uint32_t *merged = run_host_alloc(run, count + 1UL, sizeof *merged);
    uint32_t *matching = run_host_alloc(run, count + 1UL, sizeof *matching);
    uint32_t *insertions = run_host_alloc(run, count + 1UL, sizeof *insertions);
    uint32_t *others = run_host_alloc(run, other_words->count, sizeof *others);
    dictionary_free(&column->words); /* those of an earlier repeat */
    if (!run_ok(run) ||
        !dictionary_merge(own_words, other_words, &column->words, merged, others, &run->error))
        return false;

    bool skips_blank = join_has_missing_blanks(info, own_words) ||
                       join_has_missing_blanks(&other->info, other_words);
    info->min.u = info->max.u = 0;
    for (uint32_t code = 0, shared = 0; code < count; code++) {
        uint32_t place = merged[code] - insertion_count;
        bool is_shared = place < other_words->count && others[place] == merged[code];
        matching[code] = is_shared && !(skips_blank && merged[code] == 0) ? place : JOIN_NONE;
        if (!is_shared)
            insertions[insertion_count++] = place;
        else if (shared++ == 0)
            info->min.u = info->max.u = place;
        else
            info->max.u = place;
    }
    *maps = (struct host_maps){.matching = matching,
                               .merged = merged,
                               .insertions = insertions,
                               .count = count,
                               .insertion_count = insertion_count};
    return true;
}

static struct device_table load_keys(const struct joiner *join, enum side side, uint64_t first,
                                     uint64_t count)
{
    struct run *run = join->run;
    struct device_table keys = {0};
    run_pause_clock(run);
    for (size_t i = 0; i < join->plan->key_count; i++)
        table_add(&keys, input_load(run, join->plan->columns[i].sources[side], first, count));
    for (size_t i = 0; i < keys.count && side == join->plan->indexed; i++) {
        struct device_column *key = &keys.columns[i];
        if (is_text(&join->plan->columns[i]))
            column_replace(run, key, join_recode(run, key, &join->words[i].matching));
    }
    return keys;
}

/* What load_keys takes for each row. */
static uint64_t key_bytes(const struct join_plan *plan, enum side side)
{
    uint64_t bytes = sizeof(uint32_t);
    for (size_t i = 0; i < plan->key_count; i++) {
        const struct column_info *info = &plan->columns[i].sources[side]->info;
        bytes += dtype_size(info->dtype) + column_has_validity(info);
    }
    return bytes;
}

/* Without some room to spare, the slices would be so short that the join might never end. */
static bool check_fit(const struct joiner *join, uint64_t word_bytes)
{
    struct run *run = join->run;
    const struct key_index *index = &join->index;
    uint64_t left = run_memory_left(run), usable = run->info->usable_memory;
    uint64_t needed =
        key_index_bytes(index) + word_bytes + LEAST_SPARE_BYTES +
        index->rows * (key_bytes(join->plan, join->plan->indexed) + PARTNERS_GROUP_BYTES);
    const char *side = join->plan->indexed == SIDE_A ? "a" : "b";
    return needed <= left ||
           error_at(&run->error, ERROR_DEVICE_MEMORY, side,
                    "the keys of %s, the smaller table, need %" PRIu64 " bytes of device memory "
                    "and there are %" PRIu64 "; raise --device-memory or split the input",
                    side, needed + usable - MIN(left, usable), usable);
}

bool join_build_index(struct joiner *join)
{
    const struct join_plan *plan = join->plan;
    struct column_info infos[JOIN_MAX_KEYS];
    struct host_maps maps[JOIN_MAX_KEYS] = {0};
    uint64_t word_bytes = 0;
    for (size_t i = 0; i < plan->key_count; i++) {
        infos[i] = plan->columns[i].sources[plan->indexed]->info;
        if (!is_text(&plan->columns[i]))
            continue;
        if (!map_words(join, i, &infos[i], &maps[i]))
            return false;
        word_bytes += maps_bytes(join, &maps[i]);
    }
    join->index = key_index_plan(infos, plan->key_count);
    join->job->algorithm = join->index.is_direct ? "direct" : "hash";
    if (!check_fit(join, word_bytes))
        return false;
    for (size_t i = 0; i < plan->key_count; i++) {
        if (is_text(&plan->columns[i]))
            upload_maps(join, i, &maps[i]);
    }
    struct device_table keys = load_keys(join, plan->indexed, 0, join->index.rows);
    key_index_build(join->run, &join->index, &keys);
    table_release(join->run, &keys);
    return run_ok(join->run);
}

struct slicer join_slicer(const struct joiner *join, enum side side)
{
    const struct device_info *device = join->run->info;
    uint64_t finding = key_bytes(join->plan, side) + key_index_row_bytes(&join->index);
    struct slicing slicing = {
        .rows = join->plan->rows[side],
        .footprint = {.row_bytes = MAX(finding, WORKING_BYTES + sizeof(uint32_t)),
                      .widest = key_index_row_bytes(&join->index)},
        .most_rows =
            device->is_gpu ? GPU_ROWS : MIN((uint64_t)device->units * CPU_ROWS_PER_UNIT, GPU_ROWS),
    };
    return slicer_begin(join->run, slicing);
}

struct device_column join_find_groups(const struct joiner *join, enum side side,
                                      const struct slicer *slicer)
{
    struct device_table keys = load_keys(join, side, slicer->first, slicer->end - slicer->first);
    struct device_column groups = key_index_find(join->run, &join->index, &keys);
    table_release(join->run, &keys);
    return groups;
}

void join_convert_keys(const struct joiner *join, size_t key, enum side side,
                       struct device_column *keys)
{
    struct run *run = join->run;
    const struct join_column *column = &join->plan->columns[key];
    const struct word_maps *words = &join->words[key];
    struct column_info type = output_type(output_form(join->job, column->name));
    if (column_has_no_values(&column->sources[side]->info))
        column_replace(run, keys, join_gaps(run, type.dtype, keys->info.rows));
    else if (!is_text(column))
        column_replace(run, keys, join_widen(run, keys, &type));
    else if (side == join->plan->indexed)
        column_replace(run, keys, join_recode(run, keys, &words->merged));
    else
        column_replace(run, keys, join_make_room(run, keys, &words->insertions));
}
