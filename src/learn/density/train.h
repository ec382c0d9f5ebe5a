/* The course of a fit on the master: passes, steps of refinement, and the choice of lambda. */
#ifndef COVEY_LEARN_DENSITY_TRAIN_H
#define COVEY_LEARN_DENSITY_TRAIN_H

#include "learn/density/master.h"

enum { MAX_WINDOW = 1024 };

/* Opens and surveys the rows, and makes the model that training starts from. */
covey_status start_model(supply *rows, const covey_density_rows *given,
                         const covey_density_options *options, const covey_density *earlier,
                         int ranks, covey_density **model);

/* `earlier` is the model that the master's was copied from, or NULL. */
covey_status train(master *m, const covey_density *earlier);

#endif
