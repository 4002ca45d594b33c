"""/healthz, /metrics and the API, and whom they refuse."""

import base64
import contextlib
import json
import re
import select
import socket
import ssl
from urllib.parse import urlsplit

import pytest
from daemon_client import DAY, ORDERS, damage_log, get, metrics, status, write_rows

from harness import CHECKOUT, PATIENCE_SECONDS, Tailrace, run, wait_until

DATA_PATHS = ["/healthz", "/metrics", "/api/status", "/api/overview"]
TABLE = '{table="Shop.Orders"}'


@pytest.fixture(scope="module")
def served(module_tailrace):
    module_tailrace.configure("[http]\nhost_names = ['ops.example']\n")
    module_tailrace.serve()
    module_tailrace.endpoint("http")
    return module_tailrace


def connect(tailrace):
    url = urlsplit(tailrace.endpoint("http"))
    return socket.create_connection((url.hostname, url.port), PATIENCE_SECONDS)


def exchange(tailrace, request):
    with connect(tailrace) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


@pytest.mark.parametrize("path", DATA_PATHS)
def test_data_needs_a_token(served, path):
    token = served.token()
    for wrong in (None, " ", token[:-1], token + "0", "x" * len(token)):
        assert get(served, path, token=wrong).status == 401
    assert get(served, f"{path}?token={token}", token=None).status == 401
    assert get(served, path).status == 200
    assert get(served, path, token=served.token("read-write")).status == 200
    for password, expected in [(token, 200), ("", 401)]:
        basic = "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
        assert get(served, path, {"Authorization": basic}).status == expected


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example:7460"},
        {"Host": "localhost.rebound.example"},
    ],
)
def test_another_site_is_refused_even_with_the_token(served, headers):
    for path in DATA_PATHS:
        response = get(served, path, headers)
        assert response.status == 403
        assert response.getheader("Access-Control-Allow-Origin") is None


@pytest.mark.parametrize("host", ["LOCALHOST:9000", "[::1]:9000", "127.0.0.1", "ops.example"])
def test_its_own_page_is_answered_through_a_tunnel_or_proxy(served, host):
    headers = {"Host": host, "Origin": f"https://{host}", "Sec-Fetch-Site": "same-origin"}
    assert get(served, "/api/status", headers).status == 200


def test_the_page_is_whole_in_the_program_and_may_load_nothing_else(served):
    for file in (CHECKOUT / "daemon" / "http" / "page").iterdir():
        assert get(served, f"/{file.name}", token=None).text == file.read_text()
    page = get(served, "/", token=None)
    assert "<title>Tailrace" in page.text
    policy = page.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert get(served, "/../tokens/read-write").status == 404


@pytest.mark.parametrize(
    ("request_bytes", "code"),
    [
        (b"\x16\x03\x01 hello\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nHost: other\r\n\r\n", 400),
        (b"OPTIONS /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n", 405),
        (b"POST / HTTP/1.1\r\nContent-Length: 9000000000\r\n\r\nabc", 413),
        (b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\nCookie: " + b"a" * 100_000, 431),
        (b"GET /" + b"a" * 100_000, 431),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 20_000, 431),
        (b"GET / HTTP/1.0\r\n\r\n", 200),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_odd_requests_get_their_status(served, request_bytes, code):
    assert exchange(served, request_bytes).startswith(b"HTTP/1.1 %d " % code)


def test_head_has_no_body(served):
    assert exchange(served, b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n").endswith(b"\r\n\r\n")


def test_a_request_that_trickles_is_cut_off(tailrace):
    tailrace.configure("[http]\ntimeout = '300ms'")
    tailrace.serve()
    with connect(tailrace) as slow:
        slow.sendall(b"GET / HTTP/1.1\r\nCookie: ")
        slow.settimeout(0.02)

        def answered():
            slow.sendall(b"a")
            with contextlib.suppress(TimeoutError):
                return slow.recv(100)

        assert wait_until(answered).startswith(b"HTTP/1.1 408 ")


def test_idle_connections_are_limited_and_hold_up_no_stop(tailrace):
    tailrace.configure("[http]\ntimeout = '10min'")
    daemon = tailrace.serve()
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(tailrace)) for _ in range(63)]
        assert get(tailrace, "/healthz").status == 200
        idle += [stack.enter_context(connect(tailrace)) for _ in range(2)]
        closed, _, _ = select.select(idle, [], [], PATIENCE_SECONDS)
        assert closed[0] in idle[63:]
        assert closed[0].recv(1) == b""
        daemon.stop()


def test_tls_serves_other_addresses_and_a_reload_renews_the_certificate(tailrace):
    certificate, key = tailrace.certificate()
    tailrace.configure(
        f"[tls]\ncertificate = '../{certificate.name}'\nkey = '{key}'\n"
        "[http]\nlisten = '0.0.0.0:0'\n"
    )
    daemon = tailrace.serve()
    assert tailrace.endpoint("http").startswith("https://127.0.0.1:")
    assert get(tailrace, "/metrics", {"Host": "db.example"}, trusting=certificate).status == 200
    assert get(tailrace, "/metrics", token=None, trusting=certificate).status == 401
    with contextlib.suppress(ConnectionResetError):
        assert b"HTTP" not in exchange(tailrace, b"GET / HTTP/1.0\r\n\r\n")

    old = tailrace.file("old.pem", certificate.read_text())
    key.write_text("half a key")
    daemon.reload()
    assert "keeps its old settings" in get(tailrace, "/healthz", trusting=old).text
    tailrace.certificate()
    daemon.reload()
    assert get(tailrace, "/healthz", trusting=certificate).status == 200
    with pytest.raises(ssl.SSLCertVerificationError):
        get(tailrace, "/healthz", trusting=old)


def test_metrics_follow_rows_checkpoints_and_merges(tailrace):
    tailrace.deploy(ORDERS)
    tailrace.configure("[ingest]\ncheckpoint_interval = '1d'\n[history]\nenabled = false")
    tailrace.serve()
    assert metrics(tailrace)[f"rows_total{TABLE}"] == 0
    written = 0

    def rows_wait_for_a_checkpoint():
        # A location's first rows may get one at once.
        nonlocal written
        write_rows(tailrace, 21)
        written += 21
        wait_until(lambda: metrics(tailrace)[f"rows_total{TABLE}"] == written, "the rows")
        return metrics(tailrace)[f"checkpoint_age_seconds{TABLE}"] > 0

    wait_until(rows_wait_for_a_checkpoint)
    found = metrics(tailrace)
    [location] = status(tailrace)["locations"]
    assert found[f"unsynced_rows{TABLE}"] == written - location["durable_rows"] > 0
    assert found["healthy"] == 1
    assert 0 < found['disk_free_bytes{folder="logs"}'] <= found['disk_size_bytes{folder="logs"}']
    assert found["memory_bytes"] > 1e6

    tailrace.run("merge", "Shop.Orders", DAY)
    wait_until(lambda: metrics(tailrace)[f"history_rows{TABLE}"] == written, "the merge")
    found = metrics(tailrace)
    sizes = [file.stat().st_size for file in tailrace.root.glob("historical/**/*.parquet")]
    assert found[f"history_bytes{TABLE}"] == sum(sizes)
    assert found[f"checkpoint_age_seconds{TABLE}"] == 0
    assert found[f"last_merge_timestamp_seconds{TABLE}"] > found["start_timestamp_seconds"] - 1

    write_rows(tailrace, 8, "late")
    tailrace.run("merge", "Shop.Orders", DAY)
    wait_until(lambda: metrics(tailrace)[f"history_rows{TABLE}"] == written + 8, "late rows")


def test_a_stuck_location_shows_everywhere_until_it_is_skipped(tailrace):
    tailrace.deploy(ORDERS)
    log = damage_log(tailrace, "bad")
    tailrace.configure("[http]\npublic_health = true\n[history]\nenabled = false")
    tailrace.serve()
    wait_until(lambda: get(tailrace, "/healthz").status == 503, "red")
    assert log.name in get(tailrace, "/healthz").text
    assert get(tailrace, "/healthz", token=None).text == "not healthy\n"
    found = metrics(tailrace)
    assert (found["healthy"], found["stuck_locations"]) == (0, 1)
    assert found['locations{table="Shop.Orders",state="stuck"}'] == 1
    assert found[f"lag_bytes{TABLE}"] > 4000
    [location] = json.loads(get(tailrace, "/api/status").text)["locations"]
    assert location["cause"] == status(tailrace)["locations"][0]["cause"]

    tailrace.run("log", "skip", log)
    wait_until(lambda: get(tailrace, "/healthz").text == "ok\n", "green")


def test_sources_days_and_stray_tables_add_no_series(tailrace):
    tailrace.deploy(ORDERS)
    tailrace.configure("[history]\nenabled = false")
    tailrace.serve()
    with Tailrace(tailrace.folder / "other") as other:
        other.deploy(*(ORDERS.replace("Orders", f"Stray{n}") for n in range(2)))
        seen = []
        waiting = 'locations{table="(not deployed)",state="waiting"}'
        for n in range(2):
            write_rows(tailrace, 1, f"source-{n}", f"2024-01-0{n + 1}")
            write_rows(other, 1, table=f"Shop.Stray{n}")
            for log in other.root.glob("logs/*.bin.*"):
                log.rename(tailrace.root / "logs" / log.name)
            wait_until(lambda: metrics(tailrace).get(waiting) == len(seen) + 1, "the stray")
            seen.append({series for series in metrics(tailrace) if "schedule" not in series})
    assert seen[0] == seen[1]


@pytest.mark.slow
def test_prometheus_accepts_the_metrics_and_the_alert_rules(tailrace):
    tailrace.deploy(ORDERS)
    tailrace.configure('[[expect]]\ntable = \'Shop.Orders\'\nsources = ["a\\"b\\\\c\\nd"]')
    tailrace.serve()
    wait_until(lambda: f"schedule_failures{TABLE}" in metrics(tailrace), "the schedule")
    scrape = get(tailrace, "/metrics").text
    assert r'source="a\"b\\c\nd"} 1' in scrape
    run("promtool", "check", "metrics", input=scrape)

    rules = CHECKOUT / "config" / "alerts.yml"
    run("promtool", "check", "rules", rules)
    names = set(re.findall(r"^# TYPE (\w+)", scrape, re.MULTILINE))
    assert set(re.findall(r"tailrace_\w+", rules.read_text())) <= names
    manual = (CHECKOUT / "docs" / "monitoring.md").read_text()
    assert [name for name in names if f"`{name.removeprefix('tailrace_')}`" not in manual] == []
