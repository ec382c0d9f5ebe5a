"""Compressed files, pipes, encodings and foreign formats, for every learner."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import sqlite3
import struct
import subprocess
import tarfile
import threading
import unittest
import zipfile
import zlib

from learners import COVEY, DENSITY, LINEAR, NMF, RATE, CommandTest, for_each_learner


class Unseekable(io.BytesIO):
    """zipfile then puts a member's checksum after its data, as macOS and Java do."""

    def seek(self, *where):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, kind=io.BytesIO):
    file = kind()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def zstd(data):
    """One frame of one raw block, as in RFC 8878."""
    header = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data))
    return header + struct.pack("<I", len(data) << 3 | 1)[:3] + data


def packings(data):
    half = len(data) // 2
    return {
        "bzip2 in two streams": bz2.compress(data[:half]) + bz2.compress(data[half:]),
        "xz": lzma.compress(data, preset=0),
        "zstd in two frames": zstd(data[:half]) + zstd(data[half:]),
        "zip": zipped({"données.csv": data}),
        "zip, stored": zipped({"data": data}, zipfile.ZIP_STORED),
        "zip from macOS": zipped({"d/": "", "d/a": data, "__MACOSX/d/._a": "x"}, kind=Unseekable),
    }


def gzip_member(data, extra=b""):
    """With an extra field, a name and a comment."""
    packer = zlib.compressobj(0, wbits=-15)
    header = (
        b"\x1f\x8b\x08\x1c" + bytes(6) + struct.pack("<H", len(extra)) + extra + b"name\0note\0"
    )
    body = packer.compress(data) + packer.flush()
    return header + body + struct.pack("<2I", zlib.crc32(data), len(data))


class Inputs(CommandTest):
    def result(self, learner, contents=None, options="", source="data", **how):
        if contents is not None:
            (self.folder / "data").write_bytes(contents)
        (self.folder / learner.file).unlink(missing_ok=True)
        self.covey(f"{learner.line().replace('data', source)} -n 1 {options}", **how)
        return self.files()[learner.file]

    def from_pipe(self, learner, contents, options="", **how):
        reader, writer = os.pipe()
        os.write(writer, contents)
        os.close(writer)
        with open(reader) as pipe:
            return self.result(learner, None, options, "-", stdin=pipe, **how)

    @for_each_learner
    def test_each_compression_gives_the_plain_files_result(self, learner):
        data, expected = self.files()["data"], self.result(learner)
        for name, contents in packings(data).items():
            self.assertEqual(self.result(learner, contents), expected, name)

    def test_damage_is_refused(self):
        self.enter_folder(NMF)
        for name, contents in packings(self.files()["data"]).items():
            (self.folder / "data").write_bytes(contents[: len(contents) * 3 // 4])
            self.assert_refused(NMF.line(), "cut short")
            if "zstd" not in name:  # whose checksum is optional
                at = contents.find(b"0.", 3000) + 4 if "stored" in name else len(contents) // 3
                changed = contents[:at] + bytes([contents[at] ^ 1]) + contents[at + 1 :]
                (self.folder / "data").write_bytes(changed)
                self.assert_refused(NMF.line(), "damaged")

    def test_a_damaged_second_stream_is_not_the_end(self):
        self.enter_folder(NMF)
        first = bz2.compress(self.files()["data"])
        for second in first[:3], b"x" + first[1:]:
            (self.folder / "data").write_bytes(first + second)
            self.assert_refused(NMF.line(), "damaged")

    def test_a_gzip_header_may_straddle_two_reads(self):
        self.enter_folder(LINEAR)
        data, expected = self.files()["data"], self.result(LINEAR)
        filler = gzip_member(b"", bytes(60000)) * 2
        for inside in 5, 11, 14, 18, 23:
            rest = (128 << 10) - inside - len(filler) - len(gzip_member(b""))
            contents = filler + gzip_member(b"", bytes(rest)) + gzip_member(data, b"abcd")
            self.assertEqual(self.result(LINEAR, contents), expected, inside)

    @for_each_learner
    def test_a_pipe_gives_the_files_result(self, learner):
        data, expected = self.files()["data"], self.result(learner)
        for contents in data, gzip.compress(data), bz2.compress(data), zipped({"a": data}):
            self.assertEqual(self.from_pipe(learner, contents), expected)
        os.mkfifo(self.folder / "fifo")
        writer = threading.Thread(target=(self.folder / "fifo").write_bytes, args=[data])
        writer.start()
        self.assertEqual(self.result(learner, source="fifo"), expected)
        writer.join()

    def test_ranks_share_a_pipe(self):
        self.enter_folder(NMF)
        data, expected = self.files()["data"], self.result(NMF, options="-n 3")
        spool = {**os.environ, "TMPDIR": str(self.folder)}
        before = set(self.files())
        self.assertEqual(self.from_pipe(NMF, data, "-n 3", env=spool), expected)
        self.assertEqual(set(self.files()), before)
        command = [COVEY, "run", "-n", "3", COVEY, "nmf", "-", "-k", "2", "-o", "processes"]
        subprocess.run(command, cwd=self.folder, input=data, capture_output=True, check=True)
        self.assertEqual(self.files()["processes/W.npy"], expected)
        spool["TMPDIR"] += "/absent"
        self.assert_refused("nmf - -k 2 -o out", "standard input: .*TMPDIR", input="1,2", env=spool)
        self.assert_refused("nmf /dev/zero -k 2 -o out", "a device")

    @for_each_learner
    def test_other_formats_are_named(self, learner):
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w:gz") as archive:
            archive.add(self.folder / "data", "data")
        with sqlite3.connect(self.folder / "base") as base:
            base.execute("create table t (a)")
        for contents, words in [
            (zipped({"xl/workbook.xml": "", "[Content_Types].xml": ""}), r"\(xlsx\).* as CSV"),
            (zipped({"a.csv": "1", "b.csv": "2"}), "2 files; unpack"),
            (b"PAR1\x15\x00\x15\x14", "Parquet.* as CSV"),
            (gzip.compress(b"X\n\0\0\0\3\0\4\2\2"), r"\(rds\).*write.csv"),
            (b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM", r"\(mat\).*writematrix"),
            (b"\x89HDF\r\n\x1a\n\0\0", "HDF5.* as CSV"),
            (pickle.dumps([1.0]), "pickle"),
            (tar.getvalue(), "tar archive; unpack"),
            (self.files()["base"], "SQLite"),
        ]:
            (self.folder / "data").write_bytes(contents)
            self.assert_refused(learner.line(), f"data: .*{words}")

    def test_text_that_no_output_shows_may_have_any_encoding(self):
        for learner, options in [
            (NMF, "--long 1,2,3 --report x"),
            (DENSITY, "--ignore 4 --label 2 --summary x"),
            (RATE, "--report x"),
        ]:
            self.enter_folder(learner)
            rows = [f"a{i % 3},b{i % 2},{i % 5},Málaga\n" for i in range(12)]
            text = "".join(["winner,loser,x,city\n", *rows])
            self.result(learner, text.encode("cp1252"), options)

    def test_a_name_in_another_encoding_is_never_lost(self):
        for learner, output in (NMF, "--report"), (DENSITY, "--summary"), (RATE, "--report"):
            self.enter_folder(learner)
            text = self.files()["data"].decode().replace("Iris", "Œillet")
            first = next(i for i, line in enumerate(text.splitlines(), 1) if "Œ" in line)
            self.result(learner, text.encode())
            expected = self.files()
            self.result(learner, text.encode("cp1252"))
            self.assertTrue(any(b"\x8cillet" in v for k, v in self.files().items() if k != "data"))
            self.assert_refused(
                f"{learner.line()} {output} x", f"line {first}: .*x8Cillet.*--encoding"
            )
            self.assert_refused(f"{learner.line()} --encoding utf-8", f"line {first} is not valid")
            self.assert_refused(f"{learner.line()} --encoding klingon", "unknown", status=2)
            for encoding in "cp1252", "utf-16le":
                self.result(learner, text.encode(encoding), f"--encoding {encoding} {output} x")
                found = self.files()
                self.assertIn("illet", found.pop("x").decode())
                self.assertEqual({**found, "data": 0}, {**expected, "data": 0})
                (self.folder / "x").unlink()


if __name__ == "__main__":
    unittest.main()
