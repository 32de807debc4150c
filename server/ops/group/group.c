#include "ops/group/group.h"

#include <stdlib.h>

const char *group_cell_reader(enum dtype dtype)
{
    return dtype_is_float(dtype) ? "as_double" : dtype_is_signed(dtype) ? "as_long" : "as_ulong";
}

static bool compile(struct pairwise *pairwise, const char *function, enum dtype dtype,
                    struct input *input, struct error *error)
{
    const struct variable variables[] = {{"a", dtype, input}, {"b", dtype, input}};
    return expression_compile(pairwise->expression, function, variables, 2, error);
}

static bool take_source(struct pairwise *pairwise, const struct bytes *text, struct error *error)
{
    free(pairwise->source);
    pairwise->source = text->data;
    return bytes_check(text, error);
}

bool grouping_plan_same_key(struct grouping *grouping, struct input *keys, struct error *error)
{
    struct pairwise *same_key = &grouping->same_key;
    const char *reader = group_cell_reader(keys->info.dtype);
    if (!compile(same_key, "same_key", keys->info.dtype, keys, error))
        return false;
    struct bytes text = {0};
    bytes_printf(&text,
                 "%s#define SAME_KEY(constants, a, b) (same_key(constants, %s(a), %s(b)) != 0)\n",
                 expression_source(same_key->expression), reader, reader);
    return take_source(same_key, &text, error);
}

/* Its result goes back in as `a` or `b`, so integers take its type where that is wider. */
bool grouping_plan_combine(struct grouping *grouping, struct fold *fold, struct error *error)
{
    struct pairwise *combine = &grouping->combine;
    if (!compile(combine, "combine", fold->result, NULL, error))
        return false;
    enum dtype given = expression_dtype(combine->expression);
    if (dtype_is_integer(fold->result) && (given == DTYPE_UINT64 || dtype_is_float(given))) {
        fold->result = dtype_widened(given);
        if (!compile(combine, "combine", fold->result, NULL, error))
            return false;
    }
    struct bytes text = {0};
    bytes_printf(&text, "%s#define COMBINE %s\n#define AS_COMBINE %s\n",
                 expression_source(combine->expression), dtype_opencl_name(fold->result),
                 group_cell_reader(fold->result));
    return take_source(combine, &text, error);
}

void grouping_free(struct grouping *grouping)
{
    expression_free(grouping->same_key.expression);
    expression_free(grouping->combine.expression);
    free(grouping->same_key.source);
    free(grouping->combine.source);
}

struct buffer *pairwise_constants(struct run *run, const struct pairwise *pairwise)
{
    return pairwise->expression ? expression_constants(run, &pairwise->expression, 1) : NULL;
}

struct program *group_keys_program(struct run *run, const struct grouping *grouping)
{
    return run_program(run, "group/keys.cl", TILING_FORMAT "%s",
                       TILING_ARGUMENTS(tiling_by_row(run)), pairwise_source(&grouping->same_key));
}
