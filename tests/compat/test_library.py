"""A program built for the release runs with today's library, and its source still compiles."""

from pathlib import Path

import pytest

from compat.release import exported_symbols, header_folder
from support.commands import succeed
from support.daemon import BUILD, ROOT

SOURCE = Path(__file__).with_name("every_call.c")


def compiled(output, headers, build):
    flags = ["-std=c99", "-Wall", "-Werror", "-I", headers, "-L", build]
    succeed("cc", *flags, SOURCE, "-lprimed", "-o", output)
    return output


def output_of(executable, build, daemon):
    env = {"LD_LIBRARY_PATH": str(build), "PRIMED_URL": daemon.url}
    assert f"libprimed.so.1 => {build}/libprimed.so.1" in succeed("ldd", executable, env=env)
    return succeed(executable, daemon.url, env=env, cwd=executable.parent).splitlines()


@pytest.fixture(scope="module")
def old_program(release, tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("library") / "old", header_folder(release), release)


@pytest.fixture(scope="module")
def released(old_program, release, old_daemon):
    lines = output_of(old_program, release, old_daemon)
    assert "primed_nth(client, 100000, NULL, &value): ok 1299709" in lines
    return lines


def test_the_program_calls_every_function(old_program, release):
    called = succeed("nm", "--undefined-only", "--format=just-symbols", old_program).split()
    assert exported_symbols(release / "libprimed.so.1") - set(called) == set()


def test_old_program_and_new_library(old_program, daemon, released):
    assert output_of(old_program, BUILD, daemon) == released


def test_old_library_and_new_daemon(old_program, release, daemon, released):
    assert output_of(old_program, release, daemon) == released


def test_old_source_and_new_header(daemon, released, tmp_path):
    rebuilt = compiled(tmp_path / "new", ROOT / "client/include", BUILD)
    assert output_of(rebuilt, BUILD, daemon) == released
