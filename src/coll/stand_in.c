#include "core/group.h"

covey_status covey_group_stand_in(covey_group *group, covey_group **twin) {
    COVEY_TRY(covey_group_split(group, 0, 0, twin));
    memcpy((*twin)->name, group->name, sizeof group->name);
    return COVEY_OK;
}
