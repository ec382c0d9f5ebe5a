"""Outputs appear whole or not at all, and those that cannot are refused before the work."""

import concurrent.futures
import json
import os
import resource
import stat
import subprocess
import unittest

from learners import (
    COMMON_OUTPUTS,
    COVEY,
    DENSITY,
    LINEAR,
    NMF,
    RATE,
    CommandTest,
    for_each_learner,
)


def lines_writing(learner, path):
    """With `path` as each of the job's outputs in turn."""
    return [learner.line(path), *(f"{learner.line()} {option} {path}" for option in COMMON_OUTPUTS)]


class Refusals(CommandTest):
    def refuse_before_reading(self, learner, lines, words, **options):
        """Bad data would be the message, had the job come as far as that."""
        self.covey(learner.line())
        self.save([*learner.rows, learner.bad_row])
        for line in lines:
            self.assert_refused(line, words, **options)
        self.save(learner.rows)

    @for_each_learner
    def test_paths_that_cannot_be_files(self, learner):
        own = learner is NMF  # whose own output is a folder that it makes
        for path, words in {
            "absent/file": "absent/file: there is no folder absent",
            "data/file": "data/file: Not a directory",
            ".": r"\.: Is a directory",
        }.items():
            self.refuse_before_reading(learner, lines_writing(learner, path)[own:], words)
        self.assert_refused(learner.line("data/out"), "cannot write data/out: Not a directory")
        self.assert_refused(f"{learner.line()} --summary ''", "name is empty", status=2)

    @for_each_learner
    def test_a_full_disk_and_a_read_only_one(self, learner):
        (self.folder / "disk").mkdir()
        for script, words in {
            "mount -t tmpfs -o ro none disk": "Read-only file system",
            "mount -t tmpfs -o size=4k none disk && echo > disk/filler": "No space left",
        }.items():
            lines = lines_writing(learner, "disk/file")
            if learner is NMF:
                lines[0] = learner.line("disk")
            self.refuse_before_reading(learner, lines, words, before=self.in_own_mounts(script))

    @for_each_learner
    def test_a_read_only_file(self, learner):
        self.in_own_mounts("true")
        self.covey(learner.line())
        (self.folder / learner.file).chmod(0o444)
        self.assert_refused(learner.line(), "Permission denied", before=["unshare", "--user"])

    @for_each_learner
    def test_a_disk_that_fills_while_writing(self, learner):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        line = f"{learner.line()} --summary s --report r --trace t --quiet"
        self.covey(line)
        self.save(learner.rows[:200])
        self.assert_refused(line, "cannot write out.*: File too large", preexec_fn=limit)
        for option in "--summary", "--report":
            self.assert_refused(f"{learner.line()} {option} /dev/full --quiet", "No space left")

    def test_a_fault_between_two_renames_never_mixes_two_runs(self):
        strace = ["strace", "-f", "-o", "/dev/null"]
        if subprocess.run([*strace, "true"], capture_output=True).returncode:
            self.skipTest("tracing is not allowed")
        self.enter_folder(NMF)
        line = "nmf data -k 3 -n 1 -o out --quiet"
        for when in 1, 3, 5, 7:
            self.covey(NMF.line())
            earlier = {name: data for name, data in self.files().items() if "/." not in name}
            inject = f"inject=/^rename:when={when}:"
            self.assert_refused(line, "No space", before=[*strace, "-e", inject + "error=ENOSPC"])
            self.covey(line, before=[*strace, "-e", inject + "signal=KILL"], status=-9)
            left = {name: data for name, data in self.files().items() if name.startswith("out/")}
            ages = {data == earlier[name] for name, data in left.items() if name in earlier}
            self.assertEqual(len(ages), 1, f"rename {when} left {list(left)}")

    @for_each_learner
    def test_an_output_that_is_an_input_or_another_output(self, learner):
        (self.folder / "link").symlink_to("data")
        for line in lines_writing(learner, "link")[learner is NMF :]:
            self.assert_refused(line, "writing link would replace an input", status=2)
        (self.folder / "dangling").symlink_to("new")
        for options in [
            *(f"{option} ./{learner.file}" for option in COMMON_OUTPUTS),
            "--summary new --trace dangling",
        ]:
            self.assert_refused(f"{learner.line()} {options}", "two outputs", status=2)

    def test_only_a_model_may_replace_the_one_it_started_from(self):
        for learner, updates, replaces in [
            (NMF, "nmf data --start-w out --start-h out -o out", "nmf out/W.npy -k 1 -o out"),
            (LINEAR, "linear data -i out -f out", "linear data -i out -p out"),
            (DENSITY, "density fit data --from out -o out", "density predict out data -o out"),
            (RATE, "rate data --priors out -o out", "rate data --priors out --curves out"),
        ]:
            self.enter_folder(learner)
            self.covey(learner.line())
            self.covey(updates)
            self.assert_refused(replaces, "would replace an input", status=2)

    def test_a_ranks_own_output_that_is_an_input_or_another_output(self):
        self.enter_folder(LINEAR)
        for name in "part.0", "part.1":
            (self.folder / name).write_bytes((self.folder / "data").read_bytes())
        os.link(self.folder / "part.1", self.folder / "hard.1")
        (self.folder / "soft.1").symlink_to("part.0")
        line = "linear part.0 part.1 -n 2 --average yes"
        for before in [], [COVEY, "run", "-n", "2"]:
            for options in "-p part", "-r ./part", "-p hard", "-p soft":
                self.assert_refused(f"{line} {options}", "replace an input", 2, before=before)
            self.assert_refused(f"{line} -p new -f ./new.1", "two outputs", 2, before=before)
        self.covey(f"{line} -f model.1")
        self.assert_refused(f"{line} -i model.1 -p model", "replace an input", 2)
        self.assert_refused(f"{line} -i model.1 -f model.1 -p model", "two outputs", 2)

    def test_an_empty_input_does_not_become_the_cache(self):
        self.enter_folder(LINEAR)
        (self.folder / "empty").touch()
        self.covey("linear data empty --cache_file empty")
        self.assertEqual((self.folder / "empty").read_bytes(), b"")

    def test_inputs_that_the_command_line_does_not_name(self):
        self.enter_folder(NMF)
        self.save(["2", "2", "3", "1 1 4", "1 2 1", "2 2 5"])
        (self.folder / "data.vocab").write_text("one\ntwo\n")
        for option in "--summary", "--report":
            self.assert_refused(f"nmf data -k 1 -o . {option} data.vocab", "replace an input", 2)
        self.covey("nmf data -k 1 -o out")
        self.assert_refused("nmf data --transform out -o out", "replace an input", 2)
        self.assert_refused("nmf data --start-h out -o new --summary out/H.csv", "an input", 2)

    def test_inputs_in_the_output_folder(self):
        self.enter_folder(NMF)
        (self.folder / "out/k2").mkdir(parents=True)
        for name, ks in ("nmf.checkpoint", "2"), ("k2/top.csv", "1,2"):
            (self.folder / "out" / name).write_bytes((self.folder / "data").read_bytes())
            self.assert_refused(f"nmf out/{name} -k {ks} -o out", "replace an input", 2)

    @for_each_learner
    def test_a_trace_that_the_environment_asks_for(self, learner):
        tracing = {**os.environ, "COVEY_TRACE": "data"}
        self.assert_refused(learner.line(), "replace an input", 2, env=tracing)

    def test_a_file_that_is_mounted_by_itself(self):
        self.enter_folder(RATE)
        mounted = self.in_own_mounts("mount --bind out out")
        self.refuse_before_reading(RATE, [RATE.line()], "mount its folder", before=mounted)

    def test_standard_input_is_an_input(self):
        self.enter_folder(LINEAR)
        with open(self.folder / "data") as data:
            self.assert_refused("linear -f data", "would replace an input", status=2, stdin=data)


class Places(CommandTest):
    @for_each_learner
    def test_permissions_follow_the_umask_or_the_earlier_file(self, learner):
        line = f"{learner.line()} --summary s --report r --trace {'t' * 200}"
        paths = [self.folder / name for name in (learner.file, "s", "r", "t" * 200)]
        for mode in 0o640, 0o604:
            self.covey(line, umask=0o027)
            for path in paths:
                self.assertEqual(stat.S_IMODE(path.stat().st_mode), mode, path)
                path.chmod(0o604)

    @for_each_learner
    def test_links_are_followed(self, learner):
        self.covey(learner.line())
        (self.folder / "away").mkdir()
        links = [self.folder / name for name in (learner.file, "s", "r", "t")]
        for link in links:
            link.unlink(missing_ok=True)
            link.symlink_to(os.path.relpath(self.folder / "away" / link.name, link.parent))
        (self.folder / "away/t").touch()
        (self.folder / "away/r").touch()
        self.covey(f"{learner.line()} --summary s --report r --trace t")
        for link in links:
            self.assertTrue(link.is_symlink() and link.read_bytes(), link)

    @for_each_learner
    def test_a_named_pipe_is_opened_once(self, learner):
        os.mkfifo(pipe := self.folder / "pipe")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for option, key in ("--summary", "phases"), ("--trace", "traceEvents"):
                text = pool.submit(pipe.read_text)
                self.covey(f"{learner.line()} {option} pipe")
                self.assertIn(key, json.loads(text.result()))

    def test_bare_signs_are_no_formulas(self):
        self.enter_folder(DENSITY)
        labels = {"+": "+", "-": "-", "--": "--", "-A1": "'-A1"}
        self.save(["x,label", *(f"{i % 4 + i / 999},{list(labels)[i % 4]}" for i in range(200))])
        self.covey("density fit data -o model")
        rows = self.covey("density predict model data").stdout.splitlines()[1:]
        self.assertEqual({row.split(",")[0] for row in rows}, set(labels.values()))

    def test_files_may_go_in_the_folder_that_nmf_makes(self):
        self.enter_folder(NMF)
        self.assert_refused(NMF.line("-"), "a folder cannot go", status=2)
        self.covey(f"{NMF.line('a/b')} --summary a/b/s --report a/r --trace a/b/t")
        self.assertLessEqual({"a/b/W.npy", "a/b/s", "a/r", "a/b/t"}, set(self.files()))


if __name__ == "__main__":
    unittest.main()
