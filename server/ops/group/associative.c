#include "ops/group/associative.h"

#include <math.h>

enum {
    SAMPLES = 5
};

#define ROUNDING 1e-6

/* Three values, joined with the brackets either way. */
struct trial {
    struct number a, b, c;
    struct number ab, bc;
    struct number from_left, from_right;
};

static struct number join(const struct pairwise *combine, struct number a, struct number b)
{
    return expression_cast(expression_evaluate(combine->expression, (struct number[]){a, b}),
                           a.dtype);
}

static struct trial try_three(const struct pairwise *combine, struct number a, struct number b,
                              struct number c)
{
    struct number ab = join(combine, a, b), bc = join(combine, b, c);
    return (struct trial){a, b, c, ab, bc, join(combine, ab, c), join(combine, a, bc)};
}

/* Floats may differ by the rounding of the largest number on the way, and overflow either way. */
static bool differs(const struct trial *trial)
{
    if (!dtype_is_float(trial->a.dtype))
        return trial->from_left.value.u != trial->from_right.value.u;
    const struct number met[] = {trial->a,  trial->b,         trial->c,         trial->ab,
                                 trial->bc, trial->from_left, trial->from_right};
    double largest = 0;
    for (size_t i = 0; i < COUNT_OF(met); i++)
        largest = fmax(largest, fabs(met[i].value.f));
    return fabs(trial->from_left.value.f - trial->from_right.value.f) > ROUNDING * largest;
}

static bool refuse(const struct trial *trial, struct error *error)
{
    const struct number shown[] = {trial->a, trial->b, trial->c, trial->from_left,
                                   trial->from_right};
    char text[COUNT_OF(shown)][NUMBER_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        number_format(shown[i].dtype, shown[i].value, text[i]);
    return error_at(error, ERROR_INVALID_EXPRESSION, "combine",
                    "combine is not associative: the values %s, %s and %s give %s if the first two "
                    "are joined first, and %s if the last two are. Both a and b stand for results "
                    "so far, so give a rule such as a + b, and prepare the values beforehand",
                    text[0], text[1], text[2], text[3], text[4]);
}

bool check_associative(const struct pairwise *combine, enum dtype dtype, struct input *values,
                       bool some_dropped, struct error *error)
{
    union scalar scalars[SAMPLES];
    struct number samples[SAMPLES];
    size_t count = values->info.rows < 3 ? 0 : input_sample(values, scalars, SAMPLES);
    for (size_t i = 0; i < count; i++)
        samples[i] =
            expression_cast((struct number){dtype_widened(values->info.dtype), scalars[i]}, dtype);

    /* Rounding can tip a comparison in the rule, and a dropped row may lie outside its domain. */
    size_t trials = count * count * count, failures = 0;
    size_t excused = some_dropped ? trials / 2 : dtype_is_float(dtype) ? trials / 16 : 0;
    for (size_t i = 0; i < trials; i++) {
        struct trial trial = try_three(combine, samples[i / count / count],
                                       samples[i / count % count], samples[i % count]);
        if (differs(&trial) && ++failures > excused)
            return refuse(&trial, error);
    }
    return true;
}
