#include "table/arrange.h"

#include "base/sort.h"
#include "base/text.h"

typedef struct sort_key {
    const px_table_column *column;
    const px_strings *strings;
    int direction;
} sort_key;

typedef struct sort_order {
    px_table *table;
    PX_VECTOR(sort_key) keys;
    int64_t *ranks; /* By row, under the key at hand. */
} sort_order;

/* Orders as the cell does, with nulls last. */
static int64_t rank_of(const sort_key *key, uint32_t row) {
    const px_table_column *column = key->column;
    px_value value = column->values[row];
    if (px_column_is_real(column->about.type)) {
        value.real += 0.0; /* There is only one zero. */
        value.integer ^= value.integer < 0 ? INT64_MAX : 0;
    }
    int64_t rank = key->direction > 0 ? value.integer : ~value.integer;
    return column->present[row] ? PX_MIN(rank, INT64_MAX - 1) : INT64_MAX;
}

static int compare_texts(const void *context, uint32_t a, uint32_t b) {
    const sort_key *key = context;
    const px_table_column *column = key->column;
    if (!column->present[a] || !column->present[b]) {
        return column->present[b] - column->present[a];
    }
    px_string first = (px_string)column->values[a].integer,
              second = (px_string)column->values[b].integer;
    int order = first == second ? 0
                                : strverscmp(px_strings_text(key->strings, first),
                                             px_strings_text(key->strings, second));
    return key->direction * PX_ORDER(order, 0);
}

/* By one key, and then each run of equal rows by the next. */
static void sort_rows(const sort_order *order, const sort_key *key, uint32_t *rows, size_t count) {
    if (count < 2 || key == order->keys.items + order->keys.count) {
        return;
    }
    int64_t *ranks = order->ranks;
    for (size_t i = 0; i < count; i++) {
        ranks[rows[i]] = rank_of(key, rows[i]);
    }
    if (key->column->about.type == PX_COLUMN_TEXT) {
        px_sort(&order->table->pool, rows, count, compare_texts, key);
    } else {
        px_sort_by_key(&order->table->pool, rows, count, ranks);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && ranks[rows[end]] == ranks[rows[first]]) {
            end++;
        }
        sort_rows(order, key + 1, rows + first, end - first);
    }
}

static px_status unknown_column(px_table *table, const char *name, px_error *error) {
    px_bytes names = {0};
    PX_FOR_EACH (column, &table->columns) {
        px_bytes_printf(&table->pool, &names, " %s", column->about.name);
    }
    return px_fail(error, PX_ERROR_USAGE, "no column \"%s\" to sort by; there are:%s", name,
                   names.items ? names.items : "");
}

static px_status add_key(px_table *table, sort_order *order, char *name, px_error *error) {
    int direction = px_ends_with(name, ":asc") ? 1 : px_ends_with(name, ":desc") ? -1 : 0;
    if (direction) {
        *strrchr(name, ':') = '\0';
    }
    uint32_t index = px_table_find(table, name);
    if (index == PX_NONE) {
        return unknown_column(table, name, error);
    }
    const px_table_column *column = &table->columns.items[index];
    if (!direction) {
        px_column_type type = column->about.type;
        direction = type == PX_COLUMN_TEXT || type == PX_COLUMN_ID ? 1 : -1;
    }
    PX_FOR_EACH (key, &order->keys) {
        if (key->column == column) {
            return PX_OK; /* It has no more ties to break. */
        }
    }
    PX_PUSH(&table->pool, &order->keys, (sort_key){column, &table->strings, direction});
    return PX_OK;
}

px_status px_table_sort(px_table *table, const char *order, px_error *error) {
    sort_order by = {.table = table};
    char *rest = px_pool_text(&table->pool, order, strlen(order));
    for (char *name; (name = strsep(&rest, ","));) {
        px_status status = add_key(table, &by, name, error);
        if (status != PX_OK) {
            return status;
        }
    }
    uint32_t *rows = PX_NEW(&table->pool, uint32_t, table->row_count);
    for (uint32_t row = 0; row < table->row_count; row++) {
        rows[row] = row;
    }
    by.ranks = px_pool_resize(&table->pool, NULL, table->row_count, sizeof *by.ranks);
    sort_rows(&by, by.keys.items, rows, table->row_count);
    px_pool_release(&table->pool, by.ranks);
    px_table_keep(table, rows, table->row_count);
    px_pool_release(&table->pool, rows);
    return PX_OK;
}

void px_table_keep(px_table *table, const uint32_t *rows, size_t count) {
    PX_FOR_EACH (column, &table->columns) {
        px_value *values = px_pool_resize(&table->pool, NULL, count, sizeof *values);
        bool *present = px_pool_resize(&table->pool, NULL, count, sizeof *present);
        for (size_t i = 0; i < count; i++) {
            values[i] = column->values[rows[i]];
            present[i] = column->present[rows[i]];
        }
        px_pool_release(&table->pool, column->values);
        px_pool_release(&table->pool, column->present);
        column->values = values;
        column->present = present;
    }
    table->row_count = table->row_capacity = count;
}

void px_table_keep_matching(px_table *table, size_t column, const char *part) {
    const px_table_column *names = &table->columns.items[column];
    bool *matches = PX_NEW(&table->pool, bool, table->strings.entries.count);
    for (px_string id = 0; id < table->strings.entries.count; id++) {
        matches[id] = strcasestr(px_strings_text(&table->strings, id), part);
    }
    px_indices rows = {0};
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (names->present[row] && matches[names->values[row].integer]) {
            PX_PUSH(&table->pool, &rows, row);
        }
    }
    px_table_keep(table, rows.items, rows.count);
    px_pool_release(&table->pool, rows.items);
    px_pool_release(&table->pool, matches);
}

void px_table_remove_column(px_table *table, size_t column) {
    px_table_column *removed = &table->columns.items[column];
    px_pool_release(&table->pool, removed->values);
    px_pool_release(&table->pool, removed->present);
    table->columns.count--;
    memmove(removed, removed + 1, (table->columns.count - column) * sizeof *removed);
}

bool px_table_column_is_empty(const px_table *table, size_t column) {
    return !memchr(table->columns.items[column].present, true, table->row_count);
}
