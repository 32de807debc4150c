/* An expression's life, and what can be asked of it without working on it. */
#include <stdlib.h>
#include <string.h>

#include "ops/expression/tree.h"

struct expression *expression_alloc(const char *text, const char *field, size_t capacity,
                                    struct error *error)
{
    struct expression *expression = malloc(sizeof *expression + capacity * sizeof(struct node));
    if (!expression) {
        (void)error_memory(error);
        return NULL;
    }
    *expression = (struct expression){.text = text, .field = field, .capacity = capacity};
    return expression;
}

struct expression *expression_of_name(const char *name, const char *field, struct error *error)
{
    struct expression *expression = expression_alloc(name, field, 1, error);
    if (expression) {
        expression->is_one_name = true;
        expression->nodes[expression->count++] = (struct node){.operation = OP_NAME};
    }
    return expression;
}

struct expression *expression_of_variable(size_t variable, const char *field, struct error *error)
{
    struct expression *expression = expression_of_name("", field, error);
    if (expression)
        expression->nodes[0] = (struct node){.operation = OP_AGGREGATE, .variable = variable};
    return expression;
}

void expression_forget_words(struct expression *expression)
{
    for (size_t i = 0; i < expression->count; i++)
        dictionary_free(&expression->nodes[i].words);
}

void expression_free(struct expression *expression)
{
    if (!expression)
        return;
    expression_forget_words(expression);
    bytes_free(&expression->source);
    free(expression);
}

const char *expression_field(const struct expression *expression)
{
    return expression->field;
}

static const struct node *find_use(const struct expression *expression, size_t variable)
{
    for (const struct node *node = expression->nodes; node <= expression_root(expression); node++)
        if (operation_is_variable(node->operation) && node->variable == variable)
            return node;
    return NULL;
}

bool expression_uses(const struct expression *expression, size_t variable)
{
    return find_use(expression, variable);
}

bool expression_is_variable(const struct expression *expression, size_t *variable)
{
    *variable = expression_root(expression)->variable;
    return operation_is_variable(expression_root(expression)->operation);
}

bool expression_refuse(const struct expression *expression, size_t variable, struct error *error,
                       const char *fault)
{
    const struct node *use = find_use(expression, variable);
    return expression_fault(expression, (use ? use : expression_root(expression))->span, error,
                            "%s", fault);
}

bool expression_overflowed(const struct expression *expression, struct error *error)
{
    return error_at(error, ERROR_OVERFLOW, expression->field,
                    "%s: an integer in this does not fit its 64 bits; to work in floats, multiply "
                    "by 1.0 first",
                    expression->field);
}

enum dtype expression_dtype(const struct expression *expression)
{
    return expression_root(expression)->dtype;
}

struct variable expression_result(struct expression *expression)
{
    const struct node *root = expression_root(expression);
    enum dtype computed = root->dtype == DTYPE_TRUTH ? DTYPE_BOOL : root->dtype;
    return (struct variable){
        .dtype = operation_is_variable(root->operation) ? expression->variable_dtype : computed,
        .input = root->input,
        .origin = root->dtype == DTYPE_TEXT ? expression : NULL,
        .range = root->range,
        .may_be_missing = root->may_be_missing,
        .has_present = root->may_be_missing && !dtype_is_float(root->dtype),
    };
}

unsigned expression_cost(const struct expression *expression)
{
    unsigned cost = 0;
    for (const struct node *node = expression->nodes; node <= expression_root(expression); node++) {
        enum operation operation = node->operation;
        bool is_slow = operation == OP_QUOTIENT || operation == OP_REMAINDER ||
                       operation == OP_POWER || operation == OP_ROUND_TO ||
                       (operation >= OP_SQRT && operation <= OP_DATE);
        cost += !is_slow ? 1 : dtype_is_float(node->dtype) ? 200 : 30;
    }
    return cost;
}

const char *expression_source(const struct expression *expression)
{
    return expression->source.data;
}

size_t expression_constant_count(const struct expression *expression)
{
    return expression->constant_count;
}
