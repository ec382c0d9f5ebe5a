#ifndef COVEY_LEARN_NMF_OPTIONS_H
#define COVEY_LEARN_NMF_OPTIONS_H

#include "data/options.h"

#include <covey/nmf.h>

#pragma GCC visibility push(default)
extern const option_row covey_nmf_options_table[], covey_nmf_input_options_table[];
#pragma GCC visibility pop

#define IN_DOUBLE SETTING_OF(covey_nmf_input_options, double_precision, "f64")

#endif
