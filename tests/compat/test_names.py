"""No flag, variable, metric, field of /status or symbol of the release is gone."""

import json
import re
import subprocess

import pytest

from compat.release import exported_symbols, flags_in_help
from support.commands import succeed
from support.daemon import BUILD, PATIENCE, clean_environment, program

# Each of the daemon's settings: values that it takes, and one that it refuses.
SETTINGS = {
    "listen": (["127.0.0.1:0", "[::1]:0", "unix:socket"], ""),
    "backend": (["auto", "cuda", "cpu"], "abacus"),
    "device": (["0", "1023"], "x"),
    "limit": (["1", "1e12", "2^32", "1_000_000"], "0"),
    "cache": (["0", "4096", "256M", "2G", "64kb", "1GiB", "1T"], "x"),
    "kernel": (["tuned", "simple"], "x"),
    "threads": (["1", "1024"], "0"),
    "token-file": (["token"], ""),
    "max-connections": (["1", "2^24"], "0"),
    "max-jobs": (["1", "65536"], "0"),
    "max-streams": (["1", "65536"], "0"),
    "batch-memory": (["1M", "512M"], "x"),
    **{
        f"{kind}timeout": (["0.5", "300", "1e3"], "0")
        for kind in ("", "request-", "idle-", "stall-", "drain-")
    },
}


@pytest.mark.parametrize("name", ["primed", "primectl"])
def test_flags(release, name):
    old = flags_in_help(release / name)
    assert len(old) >= 20
    assert old - flags_in_help(program(name)) == set()


def test_the_settings_cover_the_release(release):
    actions = {"--self-test", "--help", "--version"}
    assert {f"--{name}" for name in SETTINGS} == flags_in_help(release / "primed") - actions


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_read_from_its_flag_and_its_variable(release, name, tmp_path):
    variable = "PRIMED_" + name.upper().replace("-", "_")
    good, bad = SETTINGS[name]

    def attempt(executable, *words, **env):
        # Nothing can listen in a folder that is not there, so no attempt serves.
        safe = {"PRIMED_LISTEN": "unix:absent/socket", "PRIMED_BACKEND": "cpu"}
        return subprocess.run(
            [executable, *words],
            env=clean_environment(safe | env),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    statuses = []
    for executable in (release / "primed", program("primed")):
        for value in good:
            assert attempt(executable, f"--{name}", value, "--version").returncode == 0
            assert attempt(executable, f"--{name}={value}", "--version").returncode == 0
        by_flag = attempt(executable, f"--{name}={bad}")
        by_variable = attempt(executable, **{variable: bad or "absent/nonsense"})
        assert f"--{name}" in by_flag.stderr
        assert (variable if bad else "absent/nonsense") in by_variable.stderr
        statuses.append((by_flag.returncode, by_variable.returncode != 0))
    assert statuses[0] == statuses[1]


def test_the_self_test_has_a_variable_too():
    variables = {"PRIMED_SELF_TEST": "1", "PRIMED_LISTEN": "unix:absent/socket"}
    succeed(program("primed"), "--backend=cpu", env=variables)


def metrics(daemon):
    """The types of the metrics, each series with its labels' names, and the labels' values."""
    for target in ("/", "/isprime/7", "/isprime/x", "/nothing", "/metrics"):
        daemon.get(target)
    text = daemon.get("/metrics").text
    series = re.findall(r"(?m)^(\w+)(\S*) ", text)
    return {
        *re.findall(r"(?m)^# TYPE (.*)", text),
        *((name, *sorted(re.findall(r'(\w+)="', labels))) for name, labels in series),
        *re.findall(r'le="[^"]*"|route="(?:page|none|isprime)"|code="(?:ok|not_found)"', text),
    }


def test_metrics(daemon, old_daemon):
    old = metrics(old_daemon)
    assert {"primed_ready gauge", ("primed_requests_total", "code", "route")} <= old
    assert old - metrics(daemon) == set()


def fields(value, path=""):
    """Each leaf's path, with its JSON type."""
    if isinstance(value, dict):
        return {leaf for name in value for leaf in fields(value[name], f"{path}.{name}")}
    return {f"{path}: {type(value).__name__}"}


def test_status_fields(daemon, old_daemon):
    old, new = (
        fields(json.loads(d.get("/status").body, parse_int=float)) for d in (old_daemon, daemon)
    )
    assert ".ready: bool" in old
    assert old - new == set()


def test_symbols(release):
    old = exported_symbols(release / "libprimed.so.1")
    assert "primed_open" in old
    assert old - exported_symbols(BUILD / "libprimed.so.1") == set()
