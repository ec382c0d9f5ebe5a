/* The course of a fit on the master: passes, steps of refinement, and the choice of lambda. */
#ifndef COVEY_LEARN_DENSITY_TRAIN_H
#define COVEY_LEARN_DENSITY_TRAIN_H

#include "learn/density/master.h"
#include "learn/density/options.h"

/* Opens and surveys the rows, and makes the model that training starts from. */
covey_status start_model(supply *rows, const covey_density_rows *given,
                         const covey_density_options *options, const covey_density *earlier,
                         int ranks, covey_density **model);

/* The steps of that which a blend's start shares. The last puts the classes that the model has, and
 * new ones, in the labels' order. */
covey_status fit_box_side(covey_density *model, size_t k, double least, double most);
covey_status describe_columns(covey_density *model, const supply *rows);
covey_status arrange_classes(covey_density *model, const supply *rows);

/* `earlier` is the model that the master's was copied from, or NULL. */
covey_status train(master *m, const covey_density *earlier);

#endif
