/* What the two kinds of model share in their stored form. docs/density.md gives the format. */
#ifndef COVEY_LEARN_DENSITY_STORED_H
#define COVEY_LEARN_DENSITY_STORED_H

#include "data/model_file.h"
#include "learn/density/model.h"

void put_stored_text(FILE *out, const char *text);
covey_status take_stored_text(model_reader *in, char **text);

/* Takes numbers that must be finite. */
covey_status take_finite(model_reader *in, double *values, size_t count);

/* All that follows the titles in a blend's model. */
void put_blend(FILE *out, const covey_density *model, bool with_sample);
covey_status take_blend(model_reader *in, size_t classes, covey_density *model);

/* A blend's copy has none of its sample's rows. */
covey_status model_copy(const covey_density *from, covey_density **made);

#endif
