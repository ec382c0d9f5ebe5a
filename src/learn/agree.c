#include "learn/agree.h"

#include <covey/collectives.h>
#include <stdio.h>

covey_status covey_agree(covey_group *group, covey_status status) {
    struct {
        covey_status status;
        char message[1024];
    } failure = {status, ""};
    if (status != COVEY_OK) snprintf(failure.message, sizeof failure.message, "%s", covey_error());
    int32_t first = status == COVEY_OK ? INT32_MAX : covey_rank(group);
    COVEY_TRY(covey_allreduce(group, &first, &first, 1, COVEY_I32, COVEY_MIN));
    if (first == INT32_MAX) return COVEY_OK;
    COVEY_TRY(covey_broadcast(group, &failure, sizeof failure, COVEY_U8, first));
    return covey_set_error(failure.status, "%s", failure.message);
}
