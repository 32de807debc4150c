/* An expression is refused under its field, or compiles to source with none of the user's text. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "ops/expression/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct variable variables[] = {
        {"x", (enum dtype)(size % DTYPE_TEXT)},
        {"a", DTYPE_UINT64},
        {"b", DTYPE_FLOAT32},
        {"secret", DTYPE_TEXT},
    };
    struct error error = {0};
    char *text = strndup((const char *)data, size);
    assert(text);
    struct expression *expression = expression_parse(text, "where", &error);
    if (expression && expression_compile(expression, "f", variables, COUNT_OF(variables), &error)) {
        assert(!strstr(expression_source(expression), "secret"));
    } else {
        check_refusal(&error);
        assert(strcmp(error.field, "where") == 0);
    }
    expression_free(expression);
    free(text);
    return 0;
}
