"""Files that claim too much, or pass a stated limit, are refused before much memory is taken."""

import gzip
import io
import struct
import subprocess
import unittest
import zipfile

import numpy as np
from harness import COVEY, CommandTest

BANNER = b"%%MatrixMarket matrix coordinate real general\n"
MIB = 1 << 20


def npy_claiming(shape):
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(64)


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def archive(members, method=zipfile.ZIP_DEFLATED, **claims):
    """The directory gives the last member the sizes in `claims`."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as packed:
        for name, contents in members.items():
            packed.writestr(name + ".npy", contents)
        for field, size in claims.items():
            setattr(packed.filelist[-1], field, size)
    return file.getvalue()


def sparse_members(shape, data):
    index = npy(np.zeros(1, int))
    return {"format": npy(b"coo"), "shape": npy(shape), "row": index, "col": index, "data": data}


class Limits(CommandTest):
    def refuse(self, contents, words, command="nmf", most_mib=64):
        path = self.save(contents)
        arguments = {
            "nmf": ["nmf", path, "-k", "1", "-o", self.out],
            "density": ["density", "fit", path, "-o", self.out],
            "rate": ["rate", path, "-o", self.out],
            "linear": ["linear", path],
        }[command]
        # GNU time forks afresh, so its figure leaves out this interpreter's memory.
        timed = ["/usr/bin/time", "-f", "%M", COVEY, *arguments, "-n", "1"]
        process = subprocess.run(timed, capture_output=True, text=True, check=False)
        self.assertEqual(process.returncode, 1, process.stderr)
        self.assertRegex(process.stderr, f"{path}: .*{words}")
        self.assertLess(int(process.stderr.split()[-1]), most_mib * 1024)

    def test_headers_that_claim_more_than_the_file_holds(self):
        files = [
            npy_claiming((40000, 4000)),
            struct.pack(">2xBB2I", 8, 2, 40000, 40000) + bytes(64),
            BANNER + b"9 9 160000000\n1 1 1\n",
            BANNER.replace(b"coordinate", b"array") + b"40000 4000\n1\n",
            b"9\n9\n160000000\n1 1 1\n",
        ]
        for contents in files:
            for packed in contents, gzip.compress(contents):
                self.refuse(packed, "claims .* more than the file holds")
        self.refuse(npy_claiming((40000000, 4)), "more than the file holds", "density")
        self.refuse(npy_claiming((2**64 - 1,) * 30), "more than the file holds")

    def test_a_claim_that_gzip_could_meet_takes_no_memory(self):
        noise = np.random.default_rng(0).bytes(MIB)
        self.refuse(gzip.compress(npy_claiming((10000, 10000)) + noise, 1), "cut short")

    def test_archives_that_claim_more_than_they_hold(self):
        size = 2**31 - 1
        for members in (
            {"dense": npy_claiming((40000, 4000))},
            sparse_members((9, 9), npy_claiming((160000000,))),
        ):
            for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
                for claims in {}, {"file_size": size}, {"file_size": size, "compress_size": size}:
                    self.refuse(archive(members, method, **claims), "more than the file holds")

    def test_shapes_that_memory_cannot_hold(self):
        side = 2**31 - 1
        self.refuse(BANNER + b"%d %d 1\n1 1 1\n" % (side, side), "GiB of memory")
        self.refuse(b"%d\n%d\n1\n1 1 1\n" % (side, side), "GiB of memory")
        self.refuse(archive(sparse_members((side, side), npy([1.0]))), "GiB of memory")
        self.refuse(archive(sparse_members((side + 1, 2), npy([1.0]))), f"limited to {side}")

    def test_a_line_that_never_ends(self):
        endless = gzip.compress(b"1" * MIB, 1) * 4096
        for command, start in ("nmf", BANNER), ("rate", b"winner,loser\n"), ("linear", b"1 |a\n"):
            self.refuse(gzip.compress(start) + endless, "longer than 256 MiB", command, 600)

    def test_labels_that_a_double_would_confuse(self):
        self.refuse(np.array([[1, 2**60], [2, 2**60 + 1]]), "row 1 has the label", "density")


if __name__ == "__main__":
    unittest.main()
