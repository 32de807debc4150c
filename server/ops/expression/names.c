/* Finds the variable that each name in an expression stands for. */
#include <string.h>

#include "base/nearest.h"
#include "ops/expression/tree.h"

static bool refuse_name(const struct expression *expression, const struct node *node,
                        const char *name, const struct variable *variables, size_t count,
                        struct error *error)
{
    const char *advice = expression_advice(expression, node->span);
    if (advice)
        return expression_fault(expression, node->span, error, "unknown name; %s", advice);

    struct bytes listed = {0};
    const char *nearest = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *pair[] = {nearest, variables[i].name};
        if (!pair[1])
            continue;
        nearest = nearest ? nearest_name(name, pair, 2) : pair[1];
        if (listed.length < 150 && strlen(pair[1]) < 100)
            bytes_printf(&listed, "%s%s", listed.length ? ", " : "", pair[1]);
    }
    if (!expression->is_one_name)
        bytes_puts(&listed, ", or put quotes around text");
    else if (strchr(name, '('))
        bytes_puts(&listed, ", or name an expression, as in {\"total\": \"sum(x)\"}");
    if (bytes_check(&listed, error))
        expression_fault(expression, node->span, error,
                         "unknown name, and the nearest is \"%.100s\"; use %s",
                         nearest ? nearest : "", listed.length ? listed.data : "a column's name");
    bytes_free(&listed);
    return false;
}

static bool is_called(const struct variable *variable, const char *name)
{
    return (variable->name && strcmp(variable->name, name) == 0) ||
           (variable->alias && strcmp(variable->alias, name) == 0);
}

/* true and false are no keywords, so that a column may be called so. */
static bool become_truth(const struct expression *expression, struct node *node, const char *name)
{
    bool is_true = strcmp(name, "true") == 0;
    if ((!is_true && strcmp(name, "false") != 0) || node->span.length != strlen(name) ||
        expression->is_one_name)
        return false;
    node->operation = OP_NUMBER;
    node->number = (struct number){DTYPE_TRUTH, {.u = is_true}};
    return true;
}

static bool resolve_name(const struct expression *expression, struct node *node,
                         const struct variable *variables, size_t count, struct error *error)
{
    struct bytes name = {0};
    expression_unquote(expression, node->span, &name);
    bool ok = bytes_check(&name, error);
    node->variable = 0;
    while (ok && node->variable < count && !is_called(&variables[node->variable], name.data))
        node->variable++;
    ok = ok && (node->variable < count || become_truth(expression, node, name.data) ||
                refuse_name(expression, node, name.data, variables, count, error));
    bytes_free(&name);
    return ok;
}

bool expression_check_names(struct expression *expression, const struct variable *variables,
                            size_t count, struct error *error)
{
    for (struct node *node = expression->nodes; node <= expression_root(expression); node++)
        if (node->operation == OP_NAME && !resolve_name(expression, node, variables, count, error))
            return false;
    return true;
}
