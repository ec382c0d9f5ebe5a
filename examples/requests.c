/* Backpropagation yields one layer's gradient at a time. Each is summed over the ranks while the
 * next is computed, and applied as soon as its sum is complete. */
#include <covey/covey.h>
#include <stdio.h>

enum { LAYERS = 4, WIDTH = 1000 };

static covey_status step(covey_group *group, void *arg) {
    (void)arg;
    float gradients[LAYERS][WIDTH], weights[LAYERS][WIDTH] = {{0}};
    covey_request *sums[LAYERS];
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        for (int i = 0; i < WIDTH; i++) gradients[layer][i] = (float)layer;
        COVEY_TRY(covey_iallreduce(group, gradients[layer], gradients[layer], WIDTH, COVEY_F32,
                                   COVEY_SUM, &sums[layer]));
    }
    for (int left = LAYERS; left > 0; left--) {
        size_t layer;
        COVEY_TRY(covey_wait_any(sums, LAYERS, &layer));
        for (int i = 0; i < WIDTH; i++) weights[layer][i] -= gradients[layer][i];
    }
    for (int layer = 0; layer < LAYERS; layer++)
        if (weights[layer][WIDTH - 1] != (float)(-layer * covey_size(group)))
            return covey_set_error(COVEY_ERR_DATA, "layer %d is wrong", layer);
    return COVEY_OK;
}

int main(void) {
    if (covey_run(0, step, NULL) == COVEY_OK) return 0;
    fprintf(stderr, "%s\n", covey_error());
    return 1;
}
