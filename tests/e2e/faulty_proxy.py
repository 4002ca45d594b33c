"""A loopback TCP proxy that splits every stream into small pieces, and cuts or stalls on request."""

import contextlib
import random
import socket
import threading


class FaultyProxy:
    """Its port outlives the server's restarts. Without a server it hangs up on everybody."""

    def __init__(self, seed=0):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._server_port = None
        self._fault = None
        self._sockets = []
        self.bytes_passed = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lead_to(None)
        for end in [self._listener, *self._sockets]:
            self._hang_up(end)
            end.close()

    def lead_to(self, port):
        """Pass None before the server ends, since anybody may have its port afterwards."""
        with self._lock:
            self._server_port = port

    def plan(self, fault, after_bytes, towards_server):
        """The connection that carries that byte is "cut" there, or "stall"s for ever."""
        with self._lock:
            self._fault = [fault, after_bytes, towards_server]

    def has_struck(self):
        return self._fault is None

    @staticmethod
    def _hang_up(*ends):
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    if self._server_port is None:
                        client.close()
                        continue
                    server = socket.create_connection(("127.0.0.1", self._server_port))
                    self._sockets += [client, server]
                stalled = threading.Event()
                for ends in [(client, server, True), (server, client, False)]:
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass, args=(*ends, stalled), daemon=True).start()

    def _meet_fault(self, data, towards_server):
        """The bytes that get through, and the fault that follows them, if any."""
        with self._lock:
            self.bytes_passed += len(data)
            if self._fault is None or self._fault[2] != towards_server:
                return data, None
            fault, left, _ = self._fault
            self._fault = None if left < len(data) else [fault, left - len(data), towards_server]
            return data[:left], fault if self._fault is None else None

    def _pass(self, source, target, towards_server, stalled):
        with contextlib.suppress(OSError):
            while data := source.recv(self._random.choice([1, 7, 100, 1500, 20000])):
                if stalled.is_set():
                    continue
                data, fault = self._meet_fault(data, towards_server)
                target.sendall(data)
                if fault == "cut":
                    break
                if fault == "stall":
                    stalled.set()
        # The server is never told that a stalled connection's sender has given it up.
        if not stalled.is_set():
            self._hang_up(source, target)
