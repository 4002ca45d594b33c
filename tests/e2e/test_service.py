"""The daemon under a supervisor: readiness, the watchdog, reloads, its log and its unit."""

import contextlib
import os
import re
import signal
import socket
from pathlib import Path

import pytest
from daemon_client import ORDERS, get, status, write_rows

from harness import BIN, CHECKOUT, PATIENCE_SECONDS, run, wait_until

CONFIG = CHECKOUT / "config"


class Systemd:
    """The receiving end of the notify protocol."""

    def __init__(self, name):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(name.replace("@", "\0"))
        self.socket.settimeout(PATIENCE_SECONDS)
        self.env = {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "200000"}

    def until(self, wanted):
        """The messages up to and including one that starts so."""
        messages = []
        while not messages or not messages[-1].startswith(wanted):
            messages.append(self.socket.recv(4096).decode())
        return messages


@pytest.fixture
def systemd(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("n") / "s"
    receiver = Systemd(f"{getattr(request, 'param', '')}{path}")
    with receiver.socket:
        yield receiver


@pytest.mark.parametrize("systemd", ["", "@"], ids=["path", "abstract"], indirect=True)
def test_systemd_hears_of_each_step(tailrace, systemd):
    daemon = tailrace.serve(env=systemd.env)
    assert systemd.until("READY=1") == ["READY=1"]
    assert (tailrace.root / "daemon.json").exists()
    systemd.until("STATUS=Healthy")
    systemd.until("WATCHDOG=1")
    systemd.until("WATCHDOG=1")

    tailrace.configure("nonsense")
    daemon.process.send_signal(signal.SIGHUP)
    assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", systemd.until("RELOADING")[-1])
    systemd.until("READY=1")
    systemd.until("STATUS=Not healthy: the old settings stay in force")

    daemon.process.terminate()
    systemd.until("STOPPING=1")
    daemon.wait()
    assert not (tailrace.root / "daemon.json").exists()


def test_a_daemon_that_cannot_start_is_never_ready(tailrace, systemd):
    tailrace.configure("[tls]\ncertificate = 'absent.pem'\nkey = 'absent.key'")
    tailrace.fails("serve", env=systemd.env)
    [message] = systemd.until("STATUS=")
    assert "absent.pem" in message


def test_the_watchdog_hears_nothing_while_ingestion_stands_still(tailrace, systemd):
    tailrace.configure("[ingest]\nrescan_interval = '30s'")
    daemon = tailrace.serve(env=systemd.env)
    heard = systemd.until("READY=1")
    for _ in range(10):
        daemon.process.send_signal(signal.SIGHUP)
        heard += systemd.until("READY=1")
    # The main loop has gone round ten times, and ingestion has only started and scanned once.
    assert 1 <= heard.count("WATCHDOG=1") <= 3


def test_a_bad_reload_keeps_the_old_settings_and_is_red_until_mended(tailrace):
    tailrace.configure("[http]\npublic_health = true")
    daemon = tailrace.serve()
    tailrace.endpoint("http")

    tailrace.configure("[http]\npublic_health = false\ntimeuot = '1s'")
    daemon.reload()
    assert re.search(r"error: reload failed.*old settings.*toml:3", daemon.output())
    assert get(tailrace, "/healthz", token=None).status == 503
    [problem] = status(tailrace)["problems"]
    assert "did you mean timeout?" in problem

    tailrace.configure("[http]\npublic_health = false")
    daemon.reload()
    assert get(tailrace, "/healthz", token=None).status == 401
    assert status(tailrace)["healthy"]


def test_a_change_that_takes_a_restart_says_so(tailrace):
    daemon = tailrace.serve()
    url = tailrace.endpoint("http")
    tailrace.configure("[ingest]\nthreads = 3\n[http]\nlisten = '127.0.0.1:0'")
    daemon.reload()
    report = status(tailrace)
    assert report["healthy"]
    assert report["endpoints"]["http"] == url
    assert [line.endswith("takes a restart") for line in report["warnings"]] == [True, True]


def test_lines_carry_priorities_under_journald_alone(tailrace):
    tailrace.configure('"forged\\u001b\\nerror: line" = 1')
    output = tailrace.file("background-0.txt", "")
    stream = {"JOURNAL_STREAM": f"{output.stat().st_dev}:{output.stat().st_ino}"}
    daemon = tailrace.serve(env=stream)
    daemon.wait(1)
    assert re.fullmatch(r"<3>/.*forged\\x1B\n<3>  error: line.*\n", daemon.output())
    elsewhere = tailrace.fails("serve", env=stream)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z error: /.*\n  error: line.*\n", elsewhere)


def test_the_log_level_drops_lesser_messages(tailrace):
    tailrace.configure("log_level = 'warning'")
    daemon = tailrace.serve()
    tailrace.endpoint("http")
    daemon.stop()
    assert daemon.output() == ""


@pytest.mark.slow
def test_the_units_verify_and_are_hardened(tailrace):
    for unit in CONFIG.glob("*.service"):
        copy = tailrace.file(unit.name, unit.read_text().replace("/usr/local/bin", str(BIN)))
        assert run("systemd-analyze", "verify", copy).stderr == ""
        run("systemd-analyze", "security", "--offline=true", "--threshold=20", copy)


def test_the_units_run_nothing_that_a_minimal_host_lacks():
    units = "".join(unit.read_text() for unit in CONFIG.glob("*.service"))
    programs = set(re.findall(r"^Exec\w+=(\S+)", units, re.MULTILINE))
    assert programs == {"/bin/sh", "/usr/local/bin/tailrace", "/usr/local/bin/tailrace-ship"}


def system_calls_in(names):
    calls = {name for name in names if not name.startswith("@")}
    for group in set(names) - calls:
        lines = run("systemd-analyze", "syscall-filter", group).stdout.splitlines()[1:]
        calls |= system_calls_in([line.strip() for line in lines if re.match(r" +[@\w]", line)])
    return calls


@pytest.mark.slow
def test_compiling_and_loading_a_listener_keeps_within_the_units_limits(tailrace):
    """Traces a daemon, and holds its system calls against what the unit allows."""
    unit = (CONFIG / "tailrace.service").read_text()
    allowed = system_calls_in(re.findall(r"^SystemCallFilter=(@.*)", unit, re.MULTILINE))
    allowed -= system_calls_in(re.findall(r"^SystemCallFilter=~(.*)", unit, re.MULTILINE))
    tailrace.deploy(ORDERS)
    write_rows(tailrace, 3)
    trace, temporary = tailrace.folder / "trace", tailrace.folder / "tmp"
    temporary.mkdir()
    tracer = tailrace.start(
        *("-f", "-o", trace, "-s", "300", BIN / "tailrace", "serve"),
        program=Path(run("which", "strace").stdout.strip()),
        env={"TAILRACE_LISTENER_CACHE": "", "TMPDIR": str(temporary)},
    )
    daemon = int(wait_until(lambda: trace.exists() and trace.read_text()).split()[0])
    try:
        wait_until(lambda: status(tailrace)["locations"][0]["rows"] == 3, "the rows")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(daemon, signal.SIGTERM)
    tracer.wait()

    calls = re.findall(r"^\d+ +(\w+)\((.*)", trace.read_text(), re.MULTILINE)
    assert any(name == "execve" and "cc1plus" in arguments for name, arguments in calls)
    assert {name for name, _ in calls} - allowed == set()
    for name, arguments in calls:
        assert "PROT_WRITE|PROT_EXEC" not in arguments
        assert not (name == "mprotect" and "PROT_EXEC" in arguments)
        if name == "socket":
            # The resolver asks the kernel which families are in use, and does without an answer.
            assert arguments.split(",")[0] in f"{unit} AF_NETLINK"
        if name == "mkdir" or (name == "openat" and re.search("O_WRONLY|O_RDWR", arguments)):
            path = re.search(r'"(.*?)"', arguments)[1]
            assert path.startswith((str(tailrace.root), str(temporary), "/dev/null"))
