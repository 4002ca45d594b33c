"""What the fault and limit tests share."""

import json
import resource

# Only ingestion, so that no schedule moves rows and no port is needed.
ONLY_INGESTION = "[http]\nenabled = false\n[flight]\nenabled = false\n[history]\nenabled = false\n"


def limited(kind, amount):
    """Options that start a program under a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def locations(tailrace, status=0):
    """What `status` says of each source."""
    report = json.loads(tailrace.run("status", "--json", status=status).stdout)
    return {location["source"]: location for location in report["locations"]}


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)
