/* Lifts the arguments of aggregates out of an expression. What is written twice is kept once. */
#include <string.h>

#include "ops/expression/tree.h"

static bool are_twins(const struct expression *a, const struct node *x, const struct expression *b,
                      const struct node *y)
{
    if (x->operation != y->operation)
        return false;
    if (x->operation == OP_NUMBER)
        return x->number.dtype == y->number.dtype && x->number.value.u == y->number.value.u;
    for (unsigned i = 0; i < operation_arity(x->operation); i++)
        if (node_number(a, x->operands[i]) != node_number(b, y->operands[i]))
            return false;
    return operation_arity(x->operation) > 0 ||
           (x->span.length == y->span.length &&
            memcmp(a->text + x->span.start, b->text + y->span.start, x->span.length) == 0);
}

static bool are_equal(const struct expression *a, const struct expression *b)
{
    size_t same = 0;
    while (same < MIN(a->count, b->count) && are_twins(a, &a->nodes[same], b, &b->nodes[same]))
        same++;
    return same == a->count && same == b->count;
}

static struct expression *split_off(struct expression *expression, size_t first,
                                    struct error *error)
{
    const struct node *from = &expression->nodes[first];
    size_t count = expression->count - first;
    struct expression *part = expression_alloc(expression->text, expression->field, count, error);
    if (!part)
        return NULL;
    for (struct node *node = part->nodes; node < part->nodes + count; node++) {
        *node = from[part->count++];
        for (unsigned i = 0; i < operation_arity(node->operation); i++)
            node->operands[i] = part->nodes + (node->operands[i] - from);
    }
    expression->count = first;
    return part;
}

static bool refuse_more(const struct expression *expression, struct error *error)
{
    return error_at(error, ERROR_TOO_LARGE, expression->field,
                    "%s: a query may have %d different aggregates; ask for the rest in another",
                    expression->field, MAX_AGGREGATES);
}

bool aggregates_take_argument(struct aggregate_calls *calls, struct aggregate_call *call,
                              struct expression *expression, size_t first, struct error *error)
{
    for (size_t i = first; i < expression->count; i++)
        if (expression->nodes[i].operation == OP_AGGREGATE)
            return expression_fault(expression, expression->nodes[i].span, error,
                                    "an aggregate cannot be inside another; use a pipeline of two "
                                    "queries");
    struct expression *argument = split_off(expression, first, error);
    if (!argument)
        return false;
    size_t number = 0;
    while (number < calls->argument_count && !are_equal(calls->arguments[number], argument))
        number++;
    call->arguments[call->arity++] = number;
    if (number == calls->argument_count && number < MAX_AGGREGATES)
        calls->arguments[calls->argument_count++] = argument;
    else
        expression_free(argument);
    return number < MAX_AGGREGATES || refuse_more(expression, error);
}

bool aggregates_add(struct aggregate_calls *calls, const struct aggregate_call *call,
                    const struct expression *expression, size_t *number, struct error *error)
{
    for (*number = 0; *number < calls->count; ++*number) {
        const struct aggregate_call *other = &calls->calls[*number];
        if (other->op == call->op && other->arity == call->arity &&
            other->arguments[0] == call->arguments[0] &&
            other->arguments[1] == call->arguments[1] && other->fraction == call->fraction)
            return true;
    }
    if (calls->count == MAX_AGGREGATES)
        return refuse_more(expression, error);
    calls->calls[calls->count++] = *call;
    return true;
}
