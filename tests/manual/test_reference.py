"""docs/reference.md is what the headers say, and they declare what the libraries export."""

import re
import subprocess

import pytest
from pages import SOURCE, blocks_in

REFERENCE = (SOURCE / "docs/reference.md").read_text()
ADVICE = "docs/reference.md is out of date: run scripts/write-reference, and commit the result"


def without_comments(code):
    return re.sub(r"(?s)/\*.*?\*/", "", code)


@pytest.fixture(scope="module")
def declarations():
    blocks = blocks_in(REFERENCE, "docs/reference.md")
    return without_comments("".join(block.text for block in blocks if block.language == "c"))


def test_the_page_is_current():
    written = subprocess.check_output([SOURCE / "scripts/write-reference", "--print"], text=True)
    if written != REFERENCE:
        pytest.fail(ADVICE, pytrace=False)


def test_it_has_every_name_of_the_headers(declarations):
    headers = "".join(path.read_text() for path in (SOURCE / "include/covey").glob("*.h"))
    name = re.compile(r"\b(?:covey|COVEY)_\w+")
    missing = set(name.findall(without_comments(headers))) - set(name.findall(declarations))
    assert {each for each in missing if not each.endswith("_H")} == {"COVEY_API"}, ADVICE


def test_its_functions_are_those_that_the_libraries_export(declarations, build):
    libraries = [build / "lib/libcovey.so", build / "lib/libcovey-learn.so"]
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", *libraries], text=True)
    exported = set(re.findall(r"(?m)^[0-9a-f]+ \w (\w+)", symbols))
    functions = set(re.findall(r"(?m)^(?!typedef)\w[\w *]*\b(covey_\w+)\(", declarations))
    # The tables of options are shared with the command and Python alone.
    shared = re.compile(r"covey_options?_\w+|covey_\w+_(table|words)")
    exported -= {name for name in exported - functions if shared.fullmatch(name)}
    assert functions - {"covey_group_from_mpi"} == exported, ADVICE  # that one is inline


def test_every_function_has_a_comment():
    """It may share the one above its neighbours."""
    for header in (SOURCE / "include/covey").glob("*.h"):
        bare = re.findall(r"\n\nCOVEY_API [^(]*?(\w+)\(", header.read_text())
        assert not bare, f"{header.name} needs a comment on each of these"
