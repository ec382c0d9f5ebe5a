import numpy as np

import covey


def train(group):
    gradient = np.full(1000, group.rank + 1, np.float32)
    group.allreduce(gradient, out=gradient)
    return float(gradient[0])


print(covey.run(train, 4))  # [10.0, 10.0, 10.0, 10.0]
