"""What the package raises."""


class Error(Exception):
    """Says what failed, where, and what to do about it."""


class Unavailable(Error):
    """The server cannot be reached, or has gone away. A later try may succeed."""


class Denied(Error):
    """The token is not valid, or does not allow this."""


# The C++ names the command line's options in its remedies.
_REMEDIES = {
    "--time-unit": "if it counts from 1970, give the Logger a time_unit, as in time_unit='ns'",
    "--partition": "give the Logger a partition",
    "--time-zone": "if the times are of another zone, give the Logger that time_zone",
    "--repeated-time": "give the time a zone",
    "--ignore": "leave out either the column or the Logger's partition",
}


def native_error(*parts: bytes) -> Error:
    """The extension's failures come through here."""
    where, cause, remedy = (part.decode(errors="replace") for part in parts)
    if " --" in remedy:
        remedy = next((ours for option, ours in _REMEDIES.items() if option in remedy), "")
    return Error((f"{where}: " if where else "") + cause + (f"; {remedy}" if remedy else ""))
