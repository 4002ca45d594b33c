"""The status page, in headless Chromium."""

import functools
import http.server
import os
import shutil
import threading

import pytest
from daemon_client import DAY, ORDERS, damage_log, write_rows
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE_SECONDS

pytestmark = pytest.mark.slow
expect.set_options(timeout=PATIENCE_SECONDS * 1000)

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("TAILRACE_CHROMIUM", "chromium"))
    assert program, "install Chromium, or name it in TAILRACE_CHROMIUM"
    # No name is looked up, and one leads to the daemon as a rebound name would.
    names = "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[names, "--no-proxy-server", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context.new_page()


def open_page(tailrace, page):
    tailrace.endpoint("http")
    page.goto(tailrace.run("status", "--page").stdout.strip())


def test_the_page_follows_rows_merges_and_the_daemons_end(tailrace, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    tailrace.deploy(ORDERS)
    daemon = tailrace.serve()
    open_page(tailrace, page)
    expect(page.locator("#health")).to_have_text("Healthy")
    expect(page.locator("#merges")).to_have_text("Nothing has been merged yet.")
    assert "token" not in page.url

    for source in range(8):
        write_rows(tailrace, 500, f"till-{source}")
    expect(page.locator("tr.table td").nth(3)).to_have_text("4,000")
    expect(page.locator("#rate-legend")).to_have_text("Shop.Orders")
    page.wait_for_function(
        "() => document.querySelector('#rate-chart .area').getBBox().height > 50"
    )
    expect(page.get_by_text("till-")).to_have_count(6)
    page.get_by_role("button", name="6 of 8 sources").click()
    expect(page.get_by_text("till-")).to_have_count(8)

    tailrace.run("merge", "Shop.Orders", DAY)
    expect(page.locator("#merges td")).to_contain_text(["Shop.Orders", DAY, "4,000"])
    assert errors == []
    assert all(url.startswith(tailrace.endpoint("http") + "/") for url in requests)

    daemon.stop()
    expect(page.locator("#health")).to_have_text("No answer from the daemon")


def test_trouble_shows_with_its_remedy_and_names_stay_text(tailrace, page):
    tailrace.deploy(ORDERS)
    write_rows(tailrace, 1, MARKUP, MARKUP)
    tailrace.run("merge", "Shop.Orders", MARKUP)
    damage_log(tailrace, "bad")
    tailrace.configure(
        f"[history]\nenabled = false\n[[expect]]\ntable = 'Shop.Orders'\nsources = ['b{MARKUP}']"
    )
    tailrace.serve()
    open_page(tailrace, page)
    expect(page.locator("#health")).to_have_text("2 problems")
    expect(page.locator("#alerts")).to_contain_text("tailrace log skip")
    expect(page.locator("#alerts")).to_contain_text(f"source b{MARKUP} is silent")
    expect(page.locator("tr.source td:first-child")).to_have_text([f"b{MARKUP}", "bad", MARKUP])
    expect(page.locator("tr.source .state")).to_contain_text(["silent", "stuck"])
    expect(page.locator("#merges")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0


def test_the_page_asks_for_the_token(tailrace, page):
    tailrace.serve()
    page.goto(tailrace.endpoint("http"))
    page.get_by_label("Token").fill("not-the-token-of-this-root")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.get_by_label("Token").fill(tailrace.token())
    page.keyboard.press("Enter")
    expect(page.locator("#tables")).to_have_text("No table is deployed yet.")
    page.reload()
    expect(page.locator("main")).to_be_visible()


def test_another_sites_page_gets_nothing(tailrace, page):
    tailrace.configure("[http]\npublic_health = true")
    tailrace.serve()
    url = tailrace.endpoint("http")
    site = tailrace.file("site/index.html", "<p>Another site").parent
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    call = """([url, token]) => fetch(url, token ? {headers: {Authorization: `Bearer ${token}`}} : {})
        .then((response) => response.status, () => "blocked")"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            assert page.evaluate(call, ["/", tailrace.token()]) == 200
            assert page.evaluate(call, [f"{url}/api/status", tailrace.token()]) == "blocked"
            assert page.evaluate(call, [f"{url}/healthz", None]) == "blocked"
        finally:
            server.shutdown()
    assert page.goto(url.replace("127.0.0.1", "rebound.test") + "/healthz").status == 403
