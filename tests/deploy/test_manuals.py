"""The manuals' tables are current, and they have an entry for just what the programs' help has."""

import re

import pytest

from support.commands import succeed
from support.daemon import ROOT, program
from write_manuals import MANUALS, REGION, rewritten

each_program = pytest.mark.parametrize(
    ("name", "man_page", "guide"),
    [
        ("primed", "deploy/primed.8", "docs/operations.md"),
        ("primectl", "client/cli/primectl.1", "docs/client.md"),
    ],
)


@pytest.mark.parametrize("manual", MANUALS)
def test_the_tables_are_current(daemon, manual):
    text = (ROOT / manual).read_text()
    expected = ["queries", "options"] if manual == "docs/api.md" else ["verbs", "flags"]
    assert sorted(name for _, name in REGION.findall(text)) == sorted(expected)
    assert text == rewritten(manual, daemon), "run tests/write_manuals.py"


def in_help(name):
    words = set(re.findall(r"^  (--[a-z-]+|[a-z]+)(?= |$)", succeed(program(name), "--help"), re.M))
    assert "--version" in words
    return words


def flags(words):
    return {word for word in words if word.startswith("--")}


def assert_entries_match(entries, words):
    assert words - entries == set(), "these have no entry"
    assert flags(entries) - words == set(), "the program has no such flags"


@each_program
def test_the_man_page_has_an_entry_for_each_flag_and_verb(name, man_page, guide):
    assert succeed("sh", "-c", 'groff -man -ww -z "$0" 2>&1', ROOT / man_page) == ""
    tags = re.findall(r"^\.TP\n(.*)", (ROOT / man_page).read_text().replace("\\-", "-"), re.M)
    plain = [re.sub(r'^\.[BIR]+ |\\f[BIR]|"', "", tag) for tag in tags]
    entries = {word for tag in plain for word in re.findall(r"(?:^|, +)([a-z-]+)", tag)}
    assert_entries_match(entries, in_help(name))


@each_program
def test_the_guide_has_an_entry_for_each_flag_and_verb(name, man_page, guide):
    text = (ROOT / guide).read_text()
    # An entry is a table's first cell, or a paragraph that opens with a verb.
    heads = re.findall(r"^\| (.*?) \|", text, re.M) + re.findall(r"\n\n(`[a-z]+`)", text)
    entries = {word for head in heads for word in re.findall(r"`([a-z-]+)[ `]", head)}
    assert_entries_match(entries, in_help(name))
