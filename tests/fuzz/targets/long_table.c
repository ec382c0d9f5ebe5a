/* Tables of row, column and value, and the options that settle a table's shape. */
#include "matrix.h"

void fuzz(fuzz_input *input) {
    static const char *const long_columns[] = {NULL, "1,2,3", "2,1", "no"};
    static const char *const lists[] = {NULL, "2", "a,3-4"};
    covey_table_options table = {.long_columns = long_columns[choose(input, 4)]};
    table.name_columns = lists[choose(input, 3)];
    table.value_columns = lists[choose(input, 3)];
    table.totals = choose(input, 3);
    check_table_file(input, as_file(input->bytes, input->size), table);
}
