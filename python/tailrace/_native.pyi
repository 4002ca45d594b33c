class Table:
    @staticmethod
    def from_text(text: str, /) -> Table: ...
    @staticmethod
    def from_file(path: str, /) -> Table: ...
    @staticmethod
    def deployed(root: str, name: str, /) -> Table: ...

class Logger:
    def __init__(
        self,
        table: Table,
        source: str,
        directory: str,
        partition: str | None,
        time_zone: str,
        time_unit: str | None,
        flush_micros: int,
        roll_bytes: int | None,
        roll_micros: int | None,
    ) -> None: ...
    def log(self, /, *values: object, **named: object) -> None:
        """Logs one row: every stored column in schema order, or any of them by name."""
    def flush(self) -> None:
        """On return, every complete transaction survives the end of this process."""
    def sync(self) -> None:
        """On return, every complete transaction survives a power loss."""
    def close(self) -> None:
        """Syncs and ends the log, and frees the source."""
    def _add(self, batch: object, first_row: int, /) -> None: ...
    def _begin(self) -> None: ...
    def _commit(self) -> None: ...
    def _rollback(self) -> None: ...
    def _close_now(self) -> None: ...
    def _is_inherited(self) -> bool: ...
