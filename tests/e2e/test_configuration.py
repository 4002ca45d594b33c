"""tailrace.toml, tokens, and where the daemon listens."""

import json
import re
import socket
import stat

import pytest
from daemon_client import get, status

from harness import CHECKOUT, Tailrace

SAMPLE = (CHECKOUT / "config" / "tailrace.toml").read_text()


def test_the_sample_is_sound_as_it_is_and_with_every_line_switched_on(tailrace):
    switched_on = re.sub(r"^#(?=\S)", "", SAMPLE, flags=re.MULTILINE)
    assert switched_on.count("\n#") < SAMPLE.count("\n#")
    for text in (SAMPLE, switched_on):
        tailrace.configure(text)
        assert "no mistakes" in tailrace.run("serve", "--check").stderr


def test_the_manual_names_every_key_of_the_sample():
    manual = (CHECKOUT / "docs" / "configuration.md").read_text()
    keys = set(re.findall(r"^#(\w+) =", SAMPLE, re.MULTILINE))
    assert len(keys) > 20
    assert [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("\n[http]\nlissen = 'x'", 3, "no setting http.lissen; did you mean listen?"),
        ("# hello\n[histroy]\nat = '01:00'", 2, "no section histroy; did you mean history?"),
        ("[history.tables.'A.B']\npurg = false", 2, "did you mean purge?"),
        ("[history.tables.A.B]\nmemory = '1GiB'", 2, "no setting history.tables.A.B.memory"),
        ("[history.tables.'A.B']\n[history.tables.a.b]", 2, "has a section already"),
        ("[history.tables]\npurge = false", 2, "must be a section"),
        ("[history]\npurge = 'no'", 2, "true or false"),
        ("[history]\nat = '25:00'", 2, "time of day"),
        ("[history]\nmemory = '1MiB'", 2, "at least 32MiB"),
        ("[history]\nlog_retention = 30", 2, "with its unit"),
        ("[ingest]\nthreads = -1", 2, "from 0 to 1024"),
        ("[ingest]\nrescan_interval = '0s'", 2, 'from "10ms"'),
        ("log_level = 'loud'", 1, 'one of "info"'),
        ("http = 7460", 1, "written [http]"),
        ("[http]\nlisten = '127.0.0.1:70000'", 2, "not an address"),
        ("[http]\nlisten = 127.0.0.1:80", 2, "not TOML"),
        ("[http]\ntls = true", 2, "needs `certificate` and `key`"),
        ("\n[tls]\ncertificate = 'a.pem'", 2, "tls.key: is missing"),
        ("[[expect]]\nsources = ['a']", 1, "name the table"),
        ("[[expect]]\ntable = 'A.B'\nhours = '9-5'", 3, "09:30-16:00"),
        ("[[expect]]\ntable = 'A.B'\ndays = 'weekdays'", 3, "Mon-Fri"),
        ("[[expect]]\ntable = 'A.B'\nholidays = ['2027-02-30']", 3, "not a date"),
        ("[[expect]]\ntable = 'A.B'\nsources = [1]", 3, "list of strings"),
    ],
)
def test_a_mistake_is_named_with_its_line(tailrace, text, line, words):
    tailrace.configure(text)
    message = tailrace.fails("serve", "--check")
    assert f"tailrace.toml:{line}: " in message
    assert words in message


def test_all_mistakes_show_at_once_and_keep_the_daemon_from_starting(tailrace):
    tailrace.configure("[http]\ntimout = '1s'\n[ingest]\nthreads = 'two'\n")
    assert re.findall(r"toml:(\d+)", tailrace.fails("serve")) == ["2", "4"]
    assert "timout" in status(tailrace)["problems"][0]


def test_a_file_saved_on_windows_reads_the_same_or_is_refused(tailrace):
    text = "[http]\r\n\r\ntimout = '1s'\r\n"
    tailrace.configure(text.encode("utf-8-sig"))
    assert "toml:3: there is no setting http.timout" in tailrace.fails("serve", "--check")
    tailrace.configure(text.encode("utf-16"))
    assert "UTF-8" in tailrace.fails("serve", "--check")


def test_a_broken_link_is_not_taken_for_the_defaults(tailrace):
    tailrace.root.mkdir()
    (tailrace.root / "tailrace.toml").symlink_to("gone.toml")
    assert "link to a file that does not exist" in tailrace.fails("serve")


@pytest.mark.parametrize("part", ["http", "flight", "ship"])
@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "localhost.example"])
def test_any_address_but_loopback_needs_tls(tailrace, part, host):
    section = f"[{part}]\nlisten = '{host}:0'\n"
    tls = "[tls]\ncertificate = 'a'\nkey = 'b'\n"
    for text in (section, f"{section}tls = false\n{tls}"):
        tailrace.configure(text)
        assert "is not loopback, so it needs TLS" in tailrace.fails("serve", "--check")
    tailrace.configure(section + tls)
    tailrace.run("serve", "--check")


def test_daemons_on_two_roots_both_start_on_loopback(tailrace):
    with Tailrace(tailrace.folder / "other") as other:
        daemons = {each: each.serve() for each in (tailrace, other)}
        urls = {each: each.endpoint("http") for each in daemons}
        assert len(set(urls.values())) == 2
        for each, url in urls.items():
            assert url.startswith("http://127.0.0.1:")
            if not url.endswith(":7460"):
                daemons[each].wait_for_output(f"is taken, so it took port {url.split(':')[-1]}")
        assert get(other, "/healthz").status == 200
        assert get(other, "/healthz", token=tailrace.token()).status == 401


def test_a_chosen_port_that_is_taken_is_an_error(tailrace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        tailrace.configure(f"[http]\nlisten = '{address}'")
        assert f"cannot listen on {address}: the port is taken" in tailrace.fails("serve")


def test_a_killed_daemons_address_is_not_believed(tailrace):
    daemon = tailrace.serve()
    url = tailrace.endpoint("http")
    assert "another daemon" in tailrace.fails("serve")
    assert status(tailrace)["endpoints"]["http"] == url
    assert tailrace.run("status", "--page").stdout == f"{url}/#token={tailrace.token()}\n"
    daemon.kill()
    assert json.loads((tailrace.root / "daemon.json").read_text())["endpoints"]
    assert status(tailrace)["endpoints"] == {}
    assert "no daemon is serving" in tailrace.fails("status", "--page")


def test_a_server_can_be_turned_off(tailrace):
    tailrace.configure("[http]\nenabled = false")
    tailrace.serve().wait_for_output("serving")
    assert "http server is turned off" in tailrace.fails("status", "--page")


def test_tokens_are_made_once_for_the_owner_alone_and_never_logged(tailrace):
    first = tailrace.serve(umask=0)
    tailrace.endpoint("http")
    tokens = [tailrace.token("read-only"), tailrace.token("read-write")]
    assert len(set(tokens)) == 2
    folder = tailrace.root / "tokens"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600, 0o600]
    assert get(tailrace, f"/?token={tokens[0]}", token=tokens[1] + "x").status == 200
    assert get(tailrace, f"/{tokens[1]}").status == 404
    first.stop()

    tailrace.serve()
    assert [get(tailrace, "/healthz", token=token).status for token in tokens] == [200, 200]
    shown = first.output() + get(tailrace, "/api/status").text + tailrace.run("status").stdout
    shown += (tailrace.root / "daemon.json").read_text()
    assert not any(token in shown for token in tokens)


@pytest.mark.parametrize(
    ("content", "mode", "words"),
    [
        ("open-sesame-open-sesame\n", 0o644, "chmod 600"),
        ("# ours\nsesame\n", 0o600, "read-only:2: a token is 16 or more"),
        ("\n", 0o600, "holds no token"),
    ],
)
def test_a_weak_token_file_is_refused(tailrace, content, mode, words):
    tailrace.file("root/tokens/read-only", content).chmod(mode)
    message = tailrace.fails("serve")
    assert words in message
    assert "sesame" not in message


def test_a_token_can_be_withdrawn_even_while_the_settings_have_a_mistake(tailrace):
    daemon = tailrace.serve()
    tailrace.endpoint("http")
    old, new = tailrace.token(), ["a" * 20, "b" * 20]
    tailrace.file("root/tokens/read-only", "\ufeff{}\r\n# grafana\r\n {} \r\n".format(*new))
    tailrace.configure("nonsense")
    daemon.reload()
    answers = [get(tailrace, "/metrics", token=token).status for token in (old, *new)]
    assert answers == [401, 200, 200]
