#include "linear.h"

#include <math.h>

const char linear_examples[] =
    "1 'one|a x:2 y z |b u:-0.5\n1 2 |b u v |c w\n|a x:- t:20240116.5\n1 | 7:3 x |a t:20240119.5\n";

covey_linear *new_linear_model(unsigned kind) {
    static covey_linear_spec spec;
    covey_linear_default_spec(&spec);
    spec.features.bits = 5;
    spec.features.classes = kind == 1 || kind == 6 || kind == 7 ? 3 : 0;
    spec.features.ngram['a'] = kind == 3 ? 3 : 0;
    spec.features.skips['a'] = kind == 3;
    spec.features.ignored['b'] = spec.features.hash_all = spec.task.binary = kind == 4;
    spec.task.loss = kind == 1 || kind == 5 || kind == 6 ? COVEY_LINEAR_LOGISTIC
                     : kind == 8                         ? COVEY_LINEAR_POISSON
                                                         : COVEY_LINEAR_SQUARED;
    spec.task.softmax = kind == 6;
    spec.task.update = kind == 7   ? COVEY_LINEAR_FTRL
                       : kind == 9 ? COVEY_LINEAR_COIN
                                   : COVEY_LINEAR_GRADIENT;
    spec.task.max_prediction = kind == 9 ? 0.5 : NAN;
    spec.features.ignored_linear['b'] = kind == 10;
    spec.features.indexed = spec.features.last_constant = kind == INDEXED_KIND;
    if (kind == 2 || kind == 3 || kind == 10)
        CHECK(covey_linear_add_interaction(&spec, kind == 2 ? "a:" : "ab") == COVEY_OK);
    covey_linear *model;
    CHECK(covey_linear_create(&spec, &model) == COVEY_OK);
    if (kind == 7)
        CHECK(covey_linear_name_classes(model, (const char *[]){"cat", "1", "-1"}) == COVEY_OK);
    return model;
}

covey_linear_options linear_options(covey_linear_method method) {
    covey_linear_options options = covey_linear_defaults();
    options.method = method;
    options.passes = method == COVEY_LINEAR_LBFGS ? 6 : 1;
    options.history = 2;
    options.memory_bytes = 1 << 24;
    options.predictions = options.raw_predictions = nowhere();
    static const covey_linear_class_weight weights[] = {{1, 2, NULL}, {2, 0, NULL}};
    options.class_weights = weights;
    options.class_weight_count = 2;
    return options;
}
