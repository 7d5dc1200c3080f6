"""The release's build and its daemon. Today's daemon is the suite's own `daemon`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from compat.release import find_or_build
from support.daemon import Daemon


@pytest.fixture(scope="session")
def release() -> Path:
    try:
        return find_or_build()
    except LookupError as cause:
        pytest.exit(str(cause), returncode=2)


@pytest.fixture(scope="session")
def old_daemon(release: Path) -> Iterator[Daemon]:
    with Daemon("--backend=cpu", executable=str(release / "primed")) as running:
        yield running
