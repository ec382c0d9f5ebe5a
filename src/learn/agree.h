#ifndef COVEY_LEARN_AGREE_H
#define COVEY_LEARN_AGREE_H

#include <covey/data.h>

/* covey_agree, in a form from which static analysis sees that a rank's own failure is not lost. */
static inline covey_status agree(covey_group *group, covey_status status) {
    covey_status first = covey_agree(group, status);
    return first != COVEY_OK ? first : status;
}

#endif
