"""The Debian package under a real systemd. All tests share one guest, and each starts it afresh.

Recipes come from docs/operations.md, so that what is tested is what operators are told.
"""

import json
import re

import pytest
from guest import boot, image_with

from compat.release import find_or_build
from support.commands import succeed
from support.daemon import BUILD, ROOT, wait_until

URL = "http://127.0.0.1:7919"
SETTINGS = "/etc/default/primed"
REFUSED, HUNG_UP, RESET = "7", "52", "56"  # curl's exit statuses


def recipe(heading):
    section = (ROOT / "docs/operations.md").read_text().partition(f"# {heading}\n")[2]
    return re.search(r"```sh\n(.*?)```", section, re.S)[1]


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    files = {"setup.sh": ROOT / "deploy/setup.sh", "unpack": ROOT / "tests/unpack"}
    files["primed_faulty"] = BUILD / "primed_faulty"
    needs = set()
    for name, build in {"new": BUILD, "old": find_or_build()}.items():
        folder = tmp_path_factory.mktemp(name)
        succeed("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
        [files[f"{name}.deb"]] = folder.glob("primed_*.deb")
        depends = succeed("dpkg-deb", "--field", files[f"{name}.deb"], "Depends")
        needs |= {entry.split()[0] for entry in depends.split(",")}
    with boot(image_with(needs), files) as guest:
        # An emulated processor takes half a minute over the default sieve.
        guest.run("systemctl set-environment PRIMED_LIMIT=1e7")
        yield guest


@pytest.fixture
def clean(booted):
    """The guest with nothing running and nothing set."""
    yield booted
    print(booted.run("journalctl --cursor-file=/run/cursor --output=short-monotonic | tail -n 60"))
    booted.run(f"""
        systemctl stop 'primed*' tight.slice
        systemctl reset-failed
        rm -rf /etc/systemd/system/{{*.wants/primed@*,primed.service.d,tight.slice}}
        rm -f /etc/primed.token {SETTINGS}@* /fault
        [[ ! -e {SETTINGS} ]] || sed -i '/^#/!d' {SETTINGS}
    """)


@pytest.fixture
def guest(clean):
    """The guest with today's package installed and enabled, but not running."""
    clean.run("""
        [[ -e /usr/bin/primed ]] || SYSTEMD_OFFLINE=1 dpkg --install new.deb
        systemctl enable primed
    """)
    return clean


@pytest.fixture
def bare(clean):
    clean.run("dpkg --purge primed")
    yield clean
    clean.run("dpkg --purge primed")


def show(guest, name, unit="primed"):
    return guest.run(f"systemctl show --value --property={name} {unit}")


def await_state(guest, state, unit="primed"):
    wait_until(lambda: show(guest, "ActiveState", unit) == state, f"{unit} to be {state}")


def override(guest, *lines):
    text = "\n".join(lines)
    guest.run(f"""
        mkdir -p /etc/systemd/system/primed.service.d
        printf '[Service]\\n%s\\n' '{text}' >/etc/systemd/system/primed.service.d/test.conf
        systemctl daemon-reload
    """)


def ask(guest, port=7919, options=""):
    """The millionth prime, or an HTTP status, or curl's exit status."""
    url = f"http://127.0.0.1:{port}/nth/1e6?format=text"
    reply = guest.run(
        f"curl -s -m 100 -w ' %{{http_code}}' {options} '{url}' || echo \" $?\""
    ).split()
    return reply[0] if reply[-1] == "200" else reply[-1]


def serves(guest, port=7919, options=""):
    return ask(guest, port, options) == "15485863"


def status(guest):
    return json.loads(guest.run(f"curl -fsS {URL}/status"))


def last_complaint(guest):
    return guest.run(
        "journalctl --sync; journalctl --priority=warning --lines=1 --identifier=primed"
    )


def under_load(guest, command):
    """Runs the command while a client that never retries keeps asking."""
    guest.run(f"""
        rm -f /run/enough
        until [[ -e /run/enough ]]; do
            curl -s -m 100 '{URL}/nth/1e5?format=text' || echo "curl gave $?"
        done >/run/replies &
        trap 'touch /run/enough; wait' EXIT
        {command}
    """)
    assert set(guest.run("cat /run/replies").splitlines()) == {"1299709"}


def test_installing_starts_a_sandboxed_daemon(bare):
    bare.run("dpkg --install new.deb")
    assert bare.run("systemctl is-enabled primed.socket primed").split() == ["enabled"] * 2
    assert show(bare, "ActiveState") == "active"
    assert bare.run("primectl nth 100000") == "1299709"
    process = bare.run(f"cat /proc/{show(bare, 'MainPID')}/status")
    assert re.search(r"Uid:\t[1-9]", process)
    assert "Seccomp:\t2" in process


def test_an_upgrade_from_the_release_keeps_settings_and_clients(bare):
    bare.run(f"dpkg --install old.deb; echo PRIMED_CACHE=7M >>{SETTINGS}")
    under_load(bare, "dpkg --force-confold --install new.deb")
    bare.run(f"cmp /proc/{show(bare, 'MainPID')}/exe /usr/bin/primed")
    assert status(bare)["cache"]["capacity_bytes"] == 7 << 20
    assert show(bare, "StartLimitIntervalUSec") == "infinity"


def test_purge_leaves_no_file_link_or_unit(bare):
    bare.run(f"""
        dpkg --install new.deb
        echo PRIMED_BACKEND=cpu >>{SETTINGS}; systemctl enable --now primed@0
        echo PRIMED_LIMIT=bad >>{SETTINGS}; ! systemctl enable --now primed@1
    """)
    assert serves(bare, 7920)
    bare.run("dpkg --purge primed")
    assert bare.run("find /etc /usr /var/lib -name '*primed*'") == ""
    assert bare.run("systemctl list-units --all --no-legend 'primed*'") == ""
    assert [ask(bare, port) for port in (7919, 7920, 7921)] == [REFUSED] * 3


def test_the_scripts_fetch_a_server_without_starting_it(bare):
    bare.run("""
        mkdir -p /srv/apt; cp new.deb /srv/apt
        { dpkg-deb --field new.deb | grep .
          echo "Filename: new.deb"; echo "Size: $(stat -c %s new.deb)"
          echo "SHA256: $(sha256sum <new.deb | cut -d' ' -f1)"; } >/srv/apt/Packages
        echo 'deb [trusted=yes] copy:/srv/apt ./' >/etc/apt/sources.list
        ./unpack primed primed /srv/unpacked
    """)
    assert bare.run("/srv/unpacked/bin/primed --version").startswith("primed ")
    assert bare.run("find /etc /usr -name '*primed*'") == ""
    bare.run("source setup.sh; install_packages primed; test -x /usr/bin/primed")
    assert ask(bare) == REFUSED


def test_clients_wait_through_any_number_of_restarts(guest):
    guest.run("systemctl start primed")
    under_load(guest, "for _ in {1..6}; do systemctl restart primed; done")


def test_it_comes_back_from_any_number_of_crashes(guest):
    override(guest, "RestartSec=0.1")
    guest.run("systemctl start primed")
    for signal in ["KILL", "SEGV", "ABRT"] * 2:
        victim = show(guest, "MainPID")
        guest.run(f"kill -{signal} {victim}; while [[ -e /proc/{victim} ]]; do sleep 0.1; done")
        assert serves(guest)
        await_state(guest, "active")


def test_it_comes_back_from_a_lost_back_end(guest):
    faults = "Environment=FAKE_BACKEND_FAULTS=open_scan:lost:while=/fault"
    override(guest, "ExecStart=", "ExecStart=/files/primed_faulty --backend cpu", faults)
    guest.run("systemctl start primed")
    first = show(guest, "MainPID")
    reply = guest.run(f"touch /fault; curl -s '{URL}/count/0/1e6?method=sieve'; rm /fault")
    assert json.loads(reply)["code"] == "backend_failed"
    wait_until(lambda: show(guest, "MainPID") not in (first, "0"), "a new process")
    assert guest.run(f"curl -s '{URL}/count/0/1e6?method=sieve&format=text'") == "78498"


def test_the_watchdog_spares_a_live_daemon_and_replaces_a_frozen_one(guest):
    guest.run("systemctl start primed")
    assert show(guest, "WatchdogUSec") == "30s"
    override(guest, "WatchdogSec=8", "TimeoutAbortSec=1")
    guest.run("systemctl restart primed")
    first = show(guest, "MainPID")
    guest.run("sleep 10")
    assert show(guest, "MainPID") == first
    guest.run(f"kill -STOP {first}")
    assert serves(guest)
    assert show(guest, "MainPID") != first


def test_a_drain_may_outlast_systemds_own_patience(guest):
    override(
        guest, "TimeoutStopSec=2", "Environment=PRIMED_DRAIN_TIMEOUT=60 PRIMED_REQUEST_TIMEOUT=60"
    )
    guest.run("systemctl start primed")
    reply = guest.run(r"""
        exec 3<>/dev/tcp/127.0.0.1/7919
        printf 'POST /next?format=text HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n' >&3
        printf 'Content-Length: 1\r\n\r\n' >&3
        read -ru 3
        systemctl stop primed &>/dev/null &
        sleep 6; printf 7 >&3; cat <&3; wait
    """)
    assert reply.endswith("\r\n\r\n11")
    assert show(guest, "Result") == "success"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("PRIMED_CACHE=lots", "PRIMED_CACHE is 'lots'"),
        ("PRIMED_TOKEN_FILE=primed.token", "--token-file primed.token"),
        ("PRIMED_LIMIT=1e15", "limit"),
        ("PRIMED_BACKEND=cuda", "--backend cuda"),
    ],
)
def test_a_bad_setting_fails_the_unit_and_refuses_clients_until_it_is_mended(guest, setting, cause):
    guest.run(f"systemctl start primed; echo {setting} >>{SETTINGS}; ! systemctl restart primed")
    assert ask(guest) in (REFUSED, HUNG_UP, RESET)
    assert show(guest, "ActiveState") == "failed"
    assert ask(guest) == REFUSED
    assert cause in last_complaint(guest)
    guest.run(f"sed -i '$d' {SETTINGS}\n{recipe('When it fails')}")
    assert serves(guest)


def test_a_misspelt_setting_is_a_warning(guest):
    guest.run(f"echo PRIMED_LIMT=1e6 >>{SETTINGS}; systemctl start primed")
    assert "PRIMED_LIMT" in last_complaint(guest)
    assert serves(guest)


def test_the_token_recipe_leaves_nothing_open(guest):
    guest.run(f"echo PRIMED_BACKEND=cpu >>{SETTINGS}; systemctl start primed primed@0")
    guest.run(recipe("Access"))
    assert guest.run("stat -c %a /etc/primed.token") == "600"
    guest.run("systemctl start primed@1")
    for port in (7919, 7920, 7921):
        assert ask(guest, port) == "401"
        assert serves(guest, port, '--oauth2-bearer "$(cat /etc/primed.token)"')


def test_a_credential_of_the_operators_own_works_too(guest):
    guest.run("echo secret >/etc/primed.token")
    override(guest, "LoadCredential=token:/etc/primed.token", "Environment=PRIMED_TOKEN_FILE=token")
    guest.run("systemctl start primed")
    assert ask(guest) == "401"
    assert serves(guest, options="--oauth2-bearer secret")


def test_an_instance_needs_its_gpu_unless_told_otherwise_and_closes_when_disabled(guest):
    guest.run(f"echo PRIMED_BACKEND=cpu >{SETTINGS}@0; systemctl enable --now primed@0")
    assert serves(guest, 7920)
    guest.run("! systemctl start primed@1")
    assert "--backend cuda" in last_complaint(guest)
    guest.run("systemctl stop primed@1")
    guest.run("systemctl disable --now primed@0")
    await_state(guest, "inactive", "primed@0.socket")
    assert ask(guest, 7920) == REFUSED


def start_with_defaults(guest, *limits):
    override(guest, "Environment=PRIMED_LIMIT=", "Restart=no", "MemorySwapMax=0", *limits)
    guest.run("systemctl start primed")


def assert_within(guest, mebibytes):
    memory = status(guest)["memory"]
    assert 0 < memory["host_used_bytes"] <= memory["host_capacity_bytes"] <= mebibytes << 20
    assert "oom_kill 0" in guest.run(
        f"cat /sys/fs/cgroup{show(guest, 'ControlGroup')}/memory.events"
    )


@pytest.mark.parametrize("limit", ["MemoryMax=200M", "Slice=tight.slice"])
def test_limits_the_defaults_shrink_to_fit(guest, limit):
    guest.run(r"printf '[Slice]\nMemoryMax=200M\n' >/etc/systemd/system/tight.slice")
    start_with_defaults(guest, limit)
    assert serves(guest)
    assert guest.run("primectl pi 1e11") == "4118054813"
    assert_within(guest, 200)


def test_limits_batches_are_answered_or_busy(guest):
    start_with_defaults(guest, "MemoryMax=320M")
    codes = guest.run(f"""
        seq 1000000 >/run/rows
        for i in {{0..3}}; do
            curl -s -w '%{{http_code}} ' -o /run/reply$i --data-binary @/run/rows \
                '{URL}/pi?format=text' &
        done; wait
    """).split()
    endings = guest.run("for reply in /run/reply?; do echo $(tail -n 1 $reply); done").splitlines()
    answered = [ending for ending in endings if ending == "78498"]
    busy = [ending for ending in endings if "busy" in ending]
    assert sorted(codes) == ["200"] * len(answered) + ["503"] * len(busy), endings
    assert len(codes) == 4
    assert answered
    assert_within(guest, 320)


@pytest.mark.parametrize(("quota", "threads"), [("", 2), ("100%", 1)])
def test_limits_threads_follow_the_quota(guest, quota, threads):
    override(guest, f"CPUQuota={quota}")
    guest.run("systemctl start primed")
    assert status(guest)["http"]["threads"] == threads
