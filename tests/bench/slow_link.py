"""A proxy on loopback that stands for a home connection: all that it carries shares one rate, and is counted."""

import contextlib
import select
import socket
import socketserver
import threading
import time

CHUNK = 1 << 16
BURST = 0.02  # seconds of idleness that may be made up for


class SlowLink(socketserver.ThreadingTCPServer):
    """Takes CONNECT, so the index must be an HTTPS one that needs no other proxy. Use it in a `with`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, bits_a_second):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.variables = {"PIP_PROXY": f"http://127.0.0.1:{self.server_address[1]}", "NO_PROXY": "", "no_proxy": ""}
        self.received = 0
        self.rate = bits_a_second / 8
        self._free_at = 0.0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def carry(self, size):
        """Returns when so many more bytes would have arrived."""
        with self._lock:
            self.received += size
            self._free_at = arrival = max(self._free_at, time.monotonic() - BURST) + size / self.rate
        time.sleep(max(0, arrival - time.monotonic()))


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        host, _, port = client.recv(CHUNK).split()[1].decode().rpartition(":")
        with contextlib.suppress(OSError), socket.create_connection((host, int(port))) as index:
            for end in client, index:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                source = select.select([client, index], [], [])[0][0]
                if not (data := source.recv(CHUNK)):
                    return
                if source is index:
                    self.server.carry(len(data))
                (client if source is index else index).sendall(data)
