"""vw's hashing and default update, one feature at a time in double precision."""

import math
from collections import defaultdict
from itertools import combinations_with_replacement, product

from sklearn.utils import murmurhash3_32

CONSTANT, PRIME = 11650396, 16777619


def name_hash(name, seed):
    if name.isascii() and name.isdigit():
        return (int(name) + seed) % 2**32
    return murmurhash3_32(name, seed, positive=True)


def parse(line, bits, pairs=()):
    """The label, the importance and the (slot, value) list of a line with named namespaces."""
    head, *spaces = line.split("|")
    label, importance = (*map(float, head.split()), 1.0)[:2]
    groups = defaultdict(list)
    for space, *words in map(str.split, spaces):
        for name, _, value in (word.partition(":") for word in words):
            if float(value or 1):
                groups[space[0]].append((name_hash(name, name_hash(space, 0)), float(value or 1)))
    features = [*(feature for group in groups.values() for feature in group), (CONSTANT, 1.0)]
    for a, b in pairs:
        both = (
            combinations_with_replacement(groups[a], 2) if a == b else product(groups[a], groups[b])
        )
        features += [(i * PRIME ^ j, x * y) for (i, x), (j, y) in both]
    return label, importance, [(index % 2**bits, value) for index, value in features]


def logistic_gain(odds, reach):
    low, high = 0.0, math.log1p(reach / odds)
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if middle + odds * math.expm1(middle) < reach else (low, middle)
    return low


def slope_of(loss, p, y):
    return {
        "squared": 2 * (p - y),
        "logistic": -y / (1 + math.exp(y * p)) if y * p < 24 * math.log(2) else 0,
        "hinge": -y if y * p < 1 else 0,
        "quantile": 0 if p == y else -0.3 if y > p else 0.7,
    }[loss]


def update_of(loss, p, y, a, q):
    if loss == "squared":
        return (p - y) * math.expm1(-2 * a * q) / q
    if loss == "logistic":
        return y * logistic_gain(math.exp(y * p), a * q) / q
    if loss == "hinge":
        return y * min(a, (1 - y * p) / q)
    return min(0.3 * a, (y - p) / q) if y > p else -min(0.7 * a, (p - y) / q)


def learn(examples, loss, l1=0.0, l2=0.0):
    """The progressive predictions and the weights. The quantile is 0.3."""
    w, squares, scales = defaultdict(float), defaultdict(float), defaultdict(float)
    low, high = (-50, 50) if loss == "logistic" else (0, 0)
    norms = total = gravity = 0.0
    contraction = 1.0
    predictions = []

    def effective(slot):
        return contraction * math.copysign(max(abs(w[slot]) - gravity, 0), w[slot])

    for y, h, features in examples:
        low, high = min(low, y), max(high, y)
        p = min(max(sum(effective(i) * x for i, x in features), low), high)
        predictions.append(p)
        g = slope_of(loss, p, y)
        if not g or not h:
            continue
        rates, change = {}, 0.0
        for i, x in features:
            squares[i] += h * g * g * x * x
            if abs(x) > scales[i]:
                w[i] *= scales[i] / abs(x)
                scales[i] = abs(x)
            rates[i] = 1 / (math.sqrt(squares[i]) * scales[i])
            norms += h * (x / scales[i]) ** 2
            change += x * x * rates[i]
        total += h
        m = math.sqrt(total / norms)
        u = update_of(loss, p, y, 0.5 * h, m * change)
        contraction *= 1 + l2 * u / g
        gravity -= l1 * u / g
        for i, x in features:
            w[i] += u / contraction * m * rates[i] * x
    return predictions, {slot: effective(slot) for slot in w}
