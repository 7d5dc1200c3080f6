"""Finds or builds the release that today's code is held to."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support.commands import succeed
from support.daemon import ROOT

COMMIT = "3bbf9e6"


def find_or_build() -> Path:
    """The build folder that $PRIMED_RELEASE_BUILD names, or else one made from git's history."""
    if named := os.environ.get("PRIMED_RELEASE_BUILD"):
        if not (ROOT / named / "primed").is_file():
            raise LookupError(f"PRIMED_RELEASE_BUILD is {named}, which holds no primed")
        return ROOT / named
    folder = ROOT / f"build-release-{COMMIT}"
    source, build, finished = folder / "source", folder / "build", folder / "finished"
    if finished.exists():
        return build
    if subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode:
        raise LookupError(
            f"this checkout lacks the release, commit {COMMIT}. If it is a shallow clone, run "
            "'git fetch --unshallow'; or name a build of that commit in PRIMED_RELEASE_BUILD"
        )
    shutil.rmtree(folder, ignore_errors=True)
    source.mkdir(parents=True)
    succeed("git", "archive", "--output", folder / "source.tar", COMMIT, cwd=ROOT)
    succeed("tar", "--extract", "--file", folder / "source.tar", "--directory", source)
    succeed("cmake", "-S", source, "-B", build, "-DPRIMED_CUDA=OFF")
    succeed("cmake", "--build", build, "--parallel", str(os.cpu_count()))
    finished.touch()
    return build


def header_folder(build: Path) -> Path:
    """Where the primed.h is that a build was made from."""
    cache = (build / "CMakeCache.txt").read_text()
    return Path(re.findall(r"CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache)[0]) / "client/include"


def flags_in_help(executable: str | Path) -> set[str]:
    """The flags that --help gives an entry of their own."""
    return set(re.findall(r"(?m)^ +(?:-\w, )?(--[a-z-]+)", succeed(executable, "--help")))


def exported_symbols(library: Path) -> set[str]:
    listing = succeed("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
    return set(listing.split())
