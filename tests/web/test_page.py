"""The page in headless Chromium. With WEB_SCREENSHOTS=FOLDER, the layout test saves pictures."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.daemon import BACKEND, Daemon, wait_until

webdriver = pytest.importorskip("selenium.webdriver")
if not (shutil.which("chromium") and shutil.which("chromedriver")):
    pytest.skip("needs chromium and chromium-driver", allow_module_level=True)
Keys = webdriver.Keys


class Page:
    def __init__(self, driver):
        self.driver = driver

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def open(self, daemon, width=1200, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(daemon.url)

    def wait_for(self, selector, pattern):
        return wait_until(
            lambda: re.search(pattern, self[selector].text), f"{pattern} in {selector}"
        )

    def submit(self, form, **fields):
        for name, value in fields.items():
            control = self[f"{form} [name={name}]"]
            if value is True:
                control.click()
            elif control.tag_name == "select":
                control.send_keys(value)
            else:
                control.send_keys(Keys.CONTROL, "a", Keys.NULL, value)
        self[f"{form} button"].click()

    def start(self, kind, **fields):
        self[f"#kinds [value={kind}] + span"].click()
        self.submit("#ask", **fields)

    def answer(self):
        return self.wait_for("#answer", "(?s).+")[0]

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as running:
        yield running


@pytest.fixture
def page(driver, daemon):
    opened = Page(driver)
    opened.open(daemon)
    yield opened
    # The browser logs each 4xx reply too, and those are not faults of the page.
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("isprime", {"n": "2^64 - 59"}, "prime"),
        ("isprime", {"n": "2^255-19"}, "probably prime"),
        ("next", {"n": "2^64-59"}, str(2**64 + 13)),
        ("nth", {"n": "100000", "verify": True}, "1299709"),
        ("pi", {"n": "1e9", "method": "formula"}, "50847534"),
        ("next", {"n": "2^53"}, "9007199254740997"),
        ("prev", {"n": "1e9+7", "mod": "2^23", "rem": "1"}, "998244353"),
        ("factor", {"n": "2^64-1"}, "3 × 5 × 17 × 257 × 641 × 65537 × 6700417"),
        ("count", {"tuplet": "twins"}, "35"),
        ("primes", {"hi": "20", "tuplet": "quad"}, "(5,7,11,13) (11,13,17,19)"),
        ("sum", {"lo": "2^64-90", "hi": "2^64-1"}, str(2**65 - 59 - 83)),
        ("gaps", {"hi": "30"}, "1 after 2\n2 after 3\n4 after 7\n6 after 23"),
        ("random", {"lo": "2^64-60", "hi": "2^64-1", "count": "1"}, "18446744073709551557"),
    ],
)
def test_each_query_is_exact(page, kind, fields, expected):
    page.start(kind, **fields)
    assert page.answer() == expected
    assert re.match(r"[\d.]+ m?s · source: \w+ \([\w ']+\)", page["#facts"].text)


def curl_line_output(page, **environment):
    command = ["sh", "-c", page["#curl"].get_attribute("textContent")]
    environment |= {"PATH": os.environ["PATH"]}
    return subprocess.run(command, capture_output=True, text=True, env=environment).stdout


def test_the_curl_line_works_and_a_list_pages_on(page):
    page.start("primes", lo="2^64 - (100)", hi="2^64-1", limit="2")
    assert page.answer() == "18446744073709551521 18446744073709551533"
    assert '["18446744073709551521","18446744073709551533"]' in curl_line_output(page)
    page["#more"].click()
    assert page.answer() == "18446744073709551557"
    assert not page["#more"].is_displayed()


def test_every_operator_survives_the_url_and_the_shell(page):
    page.start("factor", n="(7# + 4!) / 2 << 1")
    assert page.answer() == "2 × 3 × 3 × 13"
    assert '"n":"234"' in curl_line_output(page)
    assert "probable" not in page["#facts"].text


def test_probable_primes_are_marked(page):
    page.start("prev", many=True, batch=str(2**127))
    assert page.answer() == f"{2**127}: {2**127 - 1} (probable)"
    assert f'"prime":"{2**127 - 1}"' in curl_line_output(page)
    page.submit("#picture", lo="2^127-30", hi="2^127+30")
    page.wait_for("#picture-summary", "^3 probable primes")
    assert f"Marked: {2**127 - 25:,}" in page["#grid-caption"].text


def test_a_long_prime_wraps(page, daemon):
    page.open(daemon, 360)
    page.start("prev", n="2^2203")
    assert page.answer() == str(2**2203 - 1)
    assert "(664 digits)" in page["#caption"].text
    assert "probable, not proved" in page["#facts"].text
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 360
    assert page["#answer"].get_property("scrollWidth") <= 360


def test_what_is_typed_stays_text(page):
    typed = "<b id=made>'$(echo x)"
    page.start("isprime", n=typed)
    assert typed in page.answer()
    assert page["#caption"].text == "invalid_number"
    assert typed in curl_line_output(page)

    page.start("factor", many=True, batch=f"12\n{typed}")
    assert page.answer().startswith(f"12: 2 × 2 × 3\nline 2, “{typed}”")
    assert typed in curl_line_output(page)
    assert page.driver.find_elements("id", "made") == []


def test_an_example_fills_the_form_and_asks(page):
    page.driver.find_element("xpath", "//button[.='an NTT prime']").click()
    assert page.answer() == "998244353"
    assert page["#curl"].text.endswith("/next/9e8?mod=2^23&rem=1&wide=1'")


def test_the_form_offers_what_openapi_describes(page, daemon):
    spec = daemon.get("/openapi.json").json()
    described = {}
    for path, item in spec["paths"].items():
        if "{" in path:
            keys = [each["$ref"].split("/")[-1] for each in item["get"]["parameters"]]
            names = {spec["components"]["parameters"][key]["name"] for key in keys}
            described[item["get"]["operationId"]] = names - {"format", "wide"}
    offered = {}
    for radio in page.driver.find_elements("css selector", "#kinds span"):
        radio.click()
        fields = page.driver.find_elements("css selector", "#ask label:not([hidden]) > :enabled")
        offered[radio.text] = {each.get_attribute("name") for each in fields} - {"query", "many"}
    assert offered == described


def test_a_query_and_an_option_without_words_of_their_own(page):
    page.start("count", hi="20", mod="4", rem="1")
    assert page.answer() == "3"
    assert page["#caption"].text == "The number of primes ≡ 1 mod 4 from 0 to 20 is"
    page.driver.execute_script("delete CAPTIONS.count")
    page.start("count")
    assert page.answer() == "3"
    assert page["#caption"].text == "With mod=4, rem=1: count from 0 to 20"


def test_by_keyboard_alone(page):
    page.press(Keys.TAB, Keys.ARROW_RIGHT, Keys.TAB, "100000", Keys.ENTER)
    assert page.answer() == "1299709"


def test_progress_and_cancel(page, daemon):
    before = daemon.status()["queue"]["cancelled"]
    page.start("count", hi="1e14" if BACKEND == "cuda" else "3e11", method="sieve")
    wait_until(lambda: page["#progress"].get_property("value") > 0, "progress")
    page.wait_for("#status", "1 now")
    page["#cancel"].click()
    page.wait_for("#caption", "Cancelled")
    wait_until(lambda: daemon.status()["queue"]["cancelled"] > before, "the job to be cancelled")
    assert not page["#working"].is_displayed()


def test_the_picture(page):
    page.submit("#picture", lo="2^64-100", hi="2^64-1", columns="30")
    page.wait_for("#picture-summary", "^3 primes from 18,446,744,073,709,551,516")
    painted = page.driver.execute_script(
        """const pen = grid.getContext("2d");
        return [...Array(120).keys()].filter((cell) =>
            pen.getImageData(cell % 30 * 8 + 3, Math.floor(cell / 30) * 8 + 3, 1, 1).data[3]);"""
    )
    assert painted == [100 - 95, 100 - 83, 100 - 59]
    page["#grid"].send_keys(Keys.ARROW_RIGHT)
    assert "Marked: 18,446,744,073,709,551,533" in page["#grid-caption"].text

    page.submit("#picture", lo="3", hi="100")
    page.wait_for("#picture-summary", "^24 primes")
    bars = page.driver.find_elements("css selector", "#histogram div")
    titles = [bar.get_attribute("title") for bar in bars]
    assert titles == ["gap 2: 8", "gap 4: 7", "gap 6: 7", "gap 8: 1"]

    page.submit("#picture", lo="0", hi="1e9")
    page.wait_for("#picture-summary", "^100,000 primes from 0 to 1,299,709. The range holds more")
    page.submit("#picture", lo="24", hi="28")
    page.wait_for("#picture-summary", "^0 primes")
    assert not page["#figures"].is_displayed()


def test_a_token_and_a_daemon_that_stops(page, tmp_path):
    secret = "a-long-enough-secret"
    (tmp_path / "token").write_text(secret)
    with Daemon(f"--token-file={tmp_path / 'token'}") as guarded:
        page.open(guarded)
        page.wait_for("#health", "Token needed")
        page.press("wrong", Keys.ENTER)
        page.wait_for("#token-message", "refused")
        page.press(secret, Keys.ENTER)
        page.wait_for("#health", "Ready")
        page.start("isprime")
        assert page.answer() == "prime"
        assert secret not in page.driver.page_source
        assert '"is_prime":true' in curl_line_output(page, PRIMED_TOKEN=secret)
    page.wait_for("#health", "Not answering")
    page.start("isprime")
    assert "did not answer" in page.answer()


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (1200, "dark"), (360, "dark")])
def test_layout(page, daemon, width, scheme):
    page.open(daemon, width, scheme)
    page.start("prev", n="2^64-1")
    page.answer()
    page.wait_for("#histogram-caption", "Gaps")
    run = page.driver.execute_script
    assert run("return document.documentElement.scrollWidth") <= width
    red = int(re.search(r"\d+", page["body"].value_of_css_property("background-color"))[0])
    assert (red < 128) == (scheme == "dark")
    fetched = run("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert {url.removeprefix(daemon.url).split("/")[1] for url in fetched} == {
        "status",
        "primes",
        "prev",
    }
    if folder := os.environ.get("WEB_SCREENSHOTS"):
        height = run("return document.documentElement.scrollHeight")
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        page.driver.save_screenshot(str(Path(folder) / f"page-{width}-{scheme}.png"))
