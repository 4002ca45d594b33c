"""From logs on a producer's disk to synced rows on a server, beside ingesting them in place.

The sender and the server share this machine's cores and disk, and talk over loopback.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.dataset import BIN, Dataset, Root
from bench.goals.ingest import plain_write
from bench.measure import SUBJECT, Metric, Race, Sample, run_program, settle

WORKLOADS = ["ticks", "events"]


@contextmanager
def serving(root: Root, settings: str) -> Iterator[str]:
    """Gives the receiver's address."""
    (root.path / "tailrace.toml").write_text(f'[ship]\nlisten = "127.0.0.1:0"\n{settings}')
    with root.serving("ship") as url:
        yield url.split("//")[1]


def make_certificate(folder: Path) -> tuple[Path, Path]:
    certificate, key = folder / "server.pem", folder / "server.key"
    run_program(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key),
    )
    return certificate, key


def shipped(data: Dataset, compression: int, tls: tuple[Path, Path] | None) -> Sample:
    root = data.empty_root()
    server = f'[tls]\ncertificate = "{tls[0]}"\nkey = "{tls[1]}"\n' if tls else ""
    configuration = root.path / "ship.toml"
    with serving(root, server) as address:
        configuration.write_text(
            f'logs = "{data.logs}"\n[[server]]\naddress = "{address}"\n'
            f'token_file = "tokens/read-write"\ncompression = {compression}\n'
            + (f'ca_file = "{tls[0]}"\n' if tls else "")
        )
        settle(data.logs)
        sending = run_program(BIN / "tailrace-ship", "--config", configuration, "--once")
        # The daemon has been ingesting all along; this waits for the rest, and a checkpoint.
        seconds = sending.seconds + root.run("ingest").seconds
    answer = partial(root.rows, data.fingerprint(data.table))
    return Sample({"seconds": seconds, "disk": seconds}, sending.memory_bytes, answer)


def local(data: Dataset) -> Sample:
    root = data.root_with_logs()
    finished = root.time("ingest")
    answer = partial(root.rows, data.fingerprint(data.table))
    return Sample({"seconds": finished.seconds}, finished.memory_bytes, answer)


def races(data: Dataset) -> Iterator[Race]:
    yield Race(
        {
            "seconds": Metric("shipped to synced", "s", 0.5),
            "disk": Metric("shipped to synced, beside writing the log and the rows", "s", 0.85),
        },
        {
            SUBJECT: partial(shipped, data, 0, None),
            "local ingest": partial(local, data),
            "a plain write": partial(plain_write, data, "logs", "intraday"),
        },
    )
    if data.table != "Bench.Ticks":
        return
    tls = make_certificate(data.fresh("tls").resolve())
    for title, compression in [("shipped in TLS", 0), ("shipped in TLS and zstd", 1)]:
        yield Race(
            {"seconds": Metric(f"{title} to synced", "s", 0.5)},
            {
                SUBJECT: partial(shipped, data, compression, tls),
                "local ingest": partial(local, data),
            },
        )
