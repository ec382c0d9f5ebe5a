"""The benchmark's matrices, made from Debian's dataset-fashion-mnist and dict-gcide."""

import gzip
import string
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer

FASHION = Path("/usr/share/datasets/fashion-mnist")
GCIDE = Path("/usr/share/dictd/gcide")
DICTD_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


def images(name):
    pixels = gzip.decompress((FASHION / f"{name}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)


def dictd_number(digits):
    return sum(DICTD_DIGITS.index(digit) << 6 * i for i, digit in enumerate(reversed(digits)))


def dictionary():
    """Tf-idf of the dictionary: a row for each entry, a column for each word."""
    text = gzip.decompress(GCIDE.with_suffix(".dict.dz").read_bytes())
    index = GCIDE.with_suffix(".index").read_text(errors="replace").splitlines()
    spans = sorted({tuple(map(dictd_number, line.split("\t")[1:3])) for line in index})
    entries = (text[start : start + size].decode("latin-1") for start, size in spans)
    words = TfidfVectorizer(
        stop_words="english", token_pattern="[a-z]{3,}", min_df=5, max_df=0.2, dtype=np.float32
    )
    return words.fit_transform(entries).sorted_indices()


MAKERS = {
    "fashion.npy": lambda folder: images("train"),
    "fashion-wide.npy": lambda folder: np.ascontiguousarray(images("train").T),
    "fashion-small.npy": lambda folder: images("t10k")[:2000],
    "gcide.npz": lambda folder: dictionary(),
    "gcide-wide.npz": lambda folder: load(folder, "gcide.npz").T.tocsr(),
}


def path(folder, name):
    """The file of that name in the folder, made on first use."""
    file = folder / name
    if not file.exists():
        matrix = MAKERS[name](folder)
        if scipy.sparse.issparse(matrix):
            scipy.sparse.save_npz(file, matrix)
        else:
            np.save(file, matrix)
    return file


def load(folder, name):
    file = path(folder, name)
    return np.load(file) if file.suffix == ".npy" else scipy.sparse.load_npz(file)


def relative_error(matrix, w, h):
    """||A - WH|| / ||A|| in float64, without forming WH."""
    w, h = w.astype(np.float64), h.astype(np.float64)
    values = matrix.data if scipy.sparse.issparse(matrix) else matrix.ravel(order="K")
    norm = values @ values
    return float(
        np.sqrt(1 + (np.sum((w.T @ w) * (h @ h.T)) - 2 * np.sum((matrix @ h.T) * w)) / norm)
    )
