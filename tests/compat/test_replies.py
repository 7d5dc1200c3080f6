"""Today's daemon gives the release's replies."""

import functools
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from compat.cases import FAMILIES, Case, cases
from compat.promise import Outcome, breach
from support.daemon import Daemon


def ask(daemon, case):
    return Outcome.of(daemon.request(case.method, case.target, case.body, case.headers))


@pytest.fixture(scope="module")
def released(old_daemon):
    """Gives a family's cases, each with the release's outcome."""
    return functools.cache(lambda family: [(c, ask(old_daemon, c)) for c in cases(family)])


def assert_kept(daemon, expected):
    breaches = []
    for case, old in expected:
        new = ask(daemon, case)
        if fault := breach(old, new, case.opening):
            breaches.append(f"{case}\n    {fault}")
        elif old != new:
            print(f"changed, as it may: {case}")
    if breaches:
        shown = "\n".join(breaches[:40])
        pytest.fail(f"{len(breaches)} of {len(expected)} replies differ:\n{shown}", pytrace=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_same_replies(daemon, released, family):
    assert_kept(daemon, released(family))


def test_same_replies_with_a_token(release, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    flag = f"--token-file={tmp_path}/token"
    offers = ["Bearer sesame", "bearer  sesame", "Bearer sesam", "Bearer sesame1", "Basic sesame"]
    asked = [
        Case(method, target, headers, b"7\n" if method == "POST" else None)
        for headers in [{}, *({"Authorization": offer} for offer in offers)]
        for method, target in [("POST", "/isprime"), ("HEAD", "/"), ("HEAD", "/status")]
        + [("HEAD", "/metrics"), ("HEAD", "/openapi.json"), ("GET", "/primes/0/1e6")]
        + [("GET", path) for path in ("/pi/100", "/prev/2", "/healthz", "/readyz", "/nothing")]
    ]
    with Daemon(flag, "--backend=cpu", executable=str(release / "primed")) as old:
        expected = [(case, ask(old, case)) for case in asked]
    assert {outcome.status for _, outcome in expected} == {200, 401, 404}
    with Daemon(flag) as new:
        assert_kept(new, expected)


@pytest.mark.parametrize("path", ["/", "/?from=link", "/status", "/metrics", "/openapi.json"])
def test_documents_keep_their_headers(daemon, old_daemon, path):
    for method in ("GET", "HEAD"):
        old, new = (ask(each, Case(method, path)) for each in (old_daemon, daemon))
        assert (new.status, new.headers, bool(new.body)) == (200, old.headers, bool(old.body))


def test_an_unseeded_draw_can_be_replayed_on_the_release(daemon, old_daemon):
    target = "/random/0/2^64-1?count=5"
    fresh = daemon.get(target)
    assert fresh.body == old_daemon.get(f"{target}&seed={fresh.json()['seed']}").body
    assert Outcome.of(fresh).headers == Outcome.of(old_daemon.get(target)).headers


def test_the_cases_cover_the_release(old_daemon, released):
    """Each option, and each word of one, is answered on every route that takes it."""
    document = old_daemon.get("/openapi.json").json()
    wanted = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = (method.upper(), path.split("/")[1])
            for reference in operation.get("parameters", []):
                option = document["components"]["parameters"][reference["$ref"].split("/")[-1]]
                if option["in"] == "query":
                    words = option["schema"].get("enum", [])
                    wanted |= {(*route, option["name"], str(word)) for word in ["", *words]}
                    wanted |= {
                        (*route, "type", "text/event-stream"),
                        (*route, "type", "text/plain"),
                    }
                    wanted.add(
                        (route[0].replace("GET", "HEAD"), route[1], "type", "application/json")
                    )
    answered, codes = set(), set()
    for case, outcome in (pair for family in FAMILIES for pair in released(family)):
        url = urlsplit(case.target)
        route = (case.method, url.path.split("/")[1])
        if outcome.status == 200:
            answered.add((*route, "type", outcome.headers["Content-Type"].split(";")[0]))
            for name, value in parse_qsl(url.query):
                answered |= {(*route, name, ""), (*route, name, value)}
        else:
            codes.update(re.findall(r'"code":"(\w+)"', outcome.body.decode()))
    assert len(wanted) > 150
    assert wanted - answered == set()
    assert codes == {
        *("invalid_number", "out_of_range", "invalid_request", "no_such_prime", "not_found"),
        *("method_not_allowed", "too_large", "too_expensive"),
    }


def test_the_refusals_are_refusals(released):
    for case, outcome in released("lasting_refusals") + released("open_refusals"):
        assert outcome.status >= 400 or b'"error":' in outcome.body, str(case)
