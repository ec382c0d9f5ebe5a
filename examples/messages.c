/* Every rank sends rank 0 a line of unknown length. Rank 0 takes them as they come, and asks for
 * each one's size first. */
#include <covey/covey.h>
#include <stdio.h>
#include <stdlib.h>

enum { GREETING = 1 };

static covey_status print_next(covey_group *group) {
    covey_envelope next;
    COVEY_TRY(covey_probe(group, COVEY_ANY_SOURCE, GREETING, &next));
    char *line = malloc(next.bytes);
    if (!line) return covey_set_error(COVEY_ERR_MEMORY, "out of memory");
    covey_status status = covey_receive(group, line, next.bytes, next.source, GREETING, NULL);
    if (status == COVEY_OK) printf("%.*s\n", (int)next.bytes, line);
    free(line);
    return status;
}

static covey_status greet(covey_group *group, void *arg) {
    (void)arg;
    char line[64];
    int length = snprintf(line, sizeof line, "hello from rank %d", covey_rank(group));
    COVEY_TRY(covey_send(group, line, (size_t)length, 0, GREETING));
    for (int i = 0; covey_rank(group) == 0 && i < covey_size(group); i++)
        COVEY_TRY(print_next(group));
    return COVEY_OK;
}

int main(void) {
    if (covey_run(0, greet, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
