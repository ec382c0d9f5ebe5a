/* What lets a blend learn more once its rows are gone: rows drawn from it stand in for them.
 *
 * A mixture blurs values that many rows share, and knows nothing of gaps. So a blend also keeps a
 * census, with so many counts for each class and feature. */
#ifndef COVEY_LEARN_DENSITY_BLEND_STAND_INS_H
#define COVEY_LEARN_DENSITY_BLEND_STAND_INS_H

#include "learn/density/blend/blend.h"

/* The rows at knot i are counted at 2 i, and those between it and the next at 2 i + 1. */
enum { CENSUS_ELSEWHERE = 2 * RULER_KNOTS - 1, CENSUS_GAPS, CENSUS_COUNTS };

/* Counts the sample's rows, or only its new ones. */
void census_add(blend *self, const row_sample *sample, bool only_new);

/* Draws rows and lots for a sample that has only its strata. */
covey_status draw_stand_ins(const blend *self, const row_sample *gone, row_sample *made);

#endif
