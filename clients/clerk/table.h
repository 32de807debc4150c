/* Aligned columns on standard output. Start from {0}, add the columns, and then their cells. */
#pragma once

#include "node.h"

struct table_column {
    struct bytes cells; /* each ends in a NUL */
    size_t printed;     /* bytes of them */
    int width;
    bool is_numeric;
};

struct table {
    struct table_column *columns;
    size_t count;
};

void table_add_column(struct table *table, const char *title, bool is_numeric);
void table_add_text(struct table *table, size_t column, const char *text, size_t length);
void table_add_node(struct table *table, size_t column, const cJSON *node);
/* Prints the rows so far and forgets them, so that a long table takes little memory. */
void table_flush(struct table *table);
void table_free(struct table *table);

struct table_field {
    const char *title, *path;
    bool is_numeric;
};

/* Prints a row for each object of a list. The fields end with a NULL title. */
void table_print_list(const cJSON *list, const struct table_field *fields);
