"""Finds a server's address, token and authorities, by the rules of `tailrace sql --server`."""

import fcntl
import ipaddress
import json
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from tailrace.errors import Error, Unavailable

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str = field(repr=False)
    # PEM. Empty for the system's.
    authorities: str = field(default="", repr=False)
    # The root's own daemon, whose certificate need not name this host.
    is_own: bool = False

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("grpc+tls:")


def root_path(root: FilePath | None) -> Path:
    return Path(root or os.environ.get("TAILRACE_ROOT") or "tailrace-data")


def find_endpoint(
    url: str = "local",
    token: str | None = None,
    token_file: FilePath | None = None,
    ca_file: FilePath | None = None,
    root: FilePath | None = None,
    writes: bool = True,
) -> Endpoint:
    """The root's own tokens are sent to no other daemon; `writes` prefers the read-write one."""
    folder = root_path(root)
    own_url = _announced_url(folder)
    if url == "local":
        if own_url is None:
            raise Unavailable(
                f"{folder}: no daemon is serving this root by Flight; start one with `tailrace serve`"
            )
        url = own_url
    _check_url(url)
    is_own = own_url is not None and _is_same_server(url, own_url)
    if token is None and token_file is not None:
        token = _read_token(token_file)
    token = token or os.environ.get("TAILRACE_TOKEN", "").strip()
    if not token and is_own:
        writer = folder / "tokens" / "read-write"
        may_write = writes and os.access(writer, os.R_OK)
        token = _read_token(writer if may_write else writer.with_name("read-only"))
    if not token:
        raise Error(
            f"{url}: there is no token for this server; set TAILRACE_TOKEN, or pass token_file"
        )
    if not (token.isascii() and token.isprintable()):
        raise Error("a token is 16 or more ASCII characters without spaces")
    return Endpoint(url, token, "" if ca_file is None else _read(ca_file), is_own)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.port and "@" not in parts.netloc else None
    except ValueError:
        host = None
    if not host or not url.startswith(("grpc://", "grpc+tcp://", "grpc+tls://")):
        raise Error(
            f"{url}: this is not a Flight server's address; "
            "write grpc+tls://HOST:PORT, grpc://127.0.0.1:PORT or local"
        )
    if parts.scheme != "grpc+tls" and not _is_loopback(host):
        raise Error(f"{url}: the token would leave this host unencrypted; use grpc+tls://")


def _is_same_server(url: str, own_url: str) -> bool:
    given, own = urlsplit(url), urlsplit(own_url)
    hosts = [own.hostname, *(["localhost"] if _is_loopback(own.hostname or "") else [])]
    uses_tls = [parts.scheme == "grpc+tls" for parts in (given, own)]
    return given.hostname in hosts and given.port == own.port and uses_tls[0] == uses_tls[1]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _announced_url(root: Path) -> str | None:
    """The file outlives a daemon that was killed, and its lock does not."""
    flock = struct.Struct("hhqqi4x")
    try:
        with (root / "locks" / "announced.lock").open("rb") as lock:
            holder = fcntl.fcntl(lock, fcntl.F_OFD_GETLK, flock.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
        if flock.unpack(holder)[0] == fcntl.F_UNLCK:
            return None
        return str(json.loads((root / "daemon.json").read_bytes())["endpoints"]["flight"]["url"])
    except (OSError, KeyError, ValueError):
        return None


def _read(path: FilePath) -> str:
    try:
        return Path(path).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise Error(f"{path}: cannot read: {error.strerror}") from None


def _read_token(path: FilePath) -> str:
    for line in map(str.strip, _read(path).splitlines()):
        if line and not line.startswith("#"):
            return line
    raise Error(f"{path}: the file holds no token")
