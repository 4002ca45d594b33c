"""A small table, and HTTP requests to a test's own daemon."""

import http.client
import json
import re
import ssl
from urllib.parse import urlsplit

from harness import PATIENCE_SECONDS, table_xml

COLUMNS = "Date:String:Partitioning Size:int"
ORDERS = table_xml("Shop.Orders", COLUMNS)
DAY = "2024-01-02"


def write_rows(tailrace, count, source="feed", partition=DAY, table="Shop.Orders"):
    tailrace.write(table, "Size\n" + "7\n" * count, source, partition)


def damage_log(tailrace, source):
    """Gives the source two logs, and flips a bit among the rows of the first."""
    far_apart = "".join(f"{n << 21}\n" for n in range(1000))  # so that they are most of the log
    tailrace.write("Shop.Orders", "Size\n" + far_apart, source, DAY)
    write_rows(tailrace, 5, source)
    log = min(tailrace.root.glob(f"logs/**/*.{source}.*"))
    content = bytearray(log.read_bytes())
    content[len(content) // 2] ^= 1
    log.write_bytes(content)
    return log


def status(tailrace, *scope):
    """`status --json`, whose exit status must agree with it."""
    result = tailrace.run("status", "--json", *scope, status=None)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["healthy"] else 1)
    return report


def get(tailrace, path, headers=None, token=True, method="GET", trusting=None):
    """The response, with its body as `text`. `token` is True for the read-only one, or None."""
    url = urlsplit(tailrace.endpoint("http"))
    if url.scheme == "https":
        context = ssl.create_default_context(cafile=trusting)
        connection = http.client.HTTPSConnection(
            url.netloc, timeout=PATIENCE_SECONDS, context=context
        )
    else:
        connection = http.client.HTTPConnection(url.netloc, timeout=PATIENCE_SECONDS)
    token = tailrace.token() if token is True else token
    authorization = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        connection.request(method, path, headers=authorization | (headers or {}))
        response = connection.getresponse()
        response.text = response.read().decode()
    finally:
        connection.close()
    return response


def metrics(tailrace):
    """Each series's value, by its name and labels as they are written, without `tailrace_`."""
    response = get(tailrace, "/metrics")
    assert response.status == 200
    samples = re.findall(r"^tailrace_(.*) (\S+)$", response.text, re.MULTILINE)
    return {series: float(value) for series, value in samples}
