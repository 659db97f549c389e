"""Real servers on loopback that form a cluster, with a real ZooKeeper and links between them that can be cut."""

import contextlib
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.harness import HOST, Server, free_port, free_ports

ZOOKEEPER_JAR = "/usr/share/java/zookeeper.jar"  # from Debian's package `zookeeper`
RELAY_HOST = "127.0.0.2"


def wait_for_port(port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.05)
    process.kill()
    raise RuntimeError(f"{process.args!r} did not start:\n{log.read_text()[-2000:]}")


class ZooKeeper:
    """One server, with its data in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        folder.mkdir(parents=True)
        options = {
            "dataDir": folder / "data",
            "clientPortAddress": HOST,
            "clientPort": self.port,
            "tickTime": 200,
            "maxSessionTimeout": 60000,
            "maxClientCnxns": 0,
            "preAllocSize": 4096,
            "admin.enableServer": "false",
        }
        (folder / "zoo.cfg").write_text("".join(f"{name}={value}\n" for name, value in options.items()))
        self.start()

    def start(self) -> None:
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", ZOOKEEPER_JAR]
        command = [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", str(self.folder / "zoo.cfg")]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for_port(self.port, self.process, self.folder / "log")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Relay:
    """Passes the connections to a port of RELAY_HOST on to a port of HOST. While it is cut, nothing gets through."""

    def __init__(self, target: int, port: int = 0) -> None:
        self.target = target
        self.listener = socket.create_server((RELAY_HOST, port))
        self.port: int = self.listener.getsockname()[1]
        self.is_open = threading.Event()
        self.is_open.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        self.is_open.wait()
        with near, contextlib.suppress(OSError), socket.create_connection((HOST, self.target)) as far:
            back = threading.Thread(target=self._pump, args=[far, near], daemon=True)
            back.start()
            self._pump(near, far)
            back.join()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (piece := source.recv(1 << 18)) and self.is_open.wait():
                sink.sendall(piece)
        self.is_open.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.is_open.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Node(Server):
    """A server that keeps its ports. It is not started until it has been configured."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self.tcp_port, self.mysql_port, self.interserver_port = free_ports(4)
        self.keeper_relay: Relay | None = None
        self.peer_relay: Relay | None = None

    def configure(self, elements: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = self.folder / "config.xml"
        self.config.write_text(f"<clickhouse><listen_host>{HOST}</listen_host>{elements}</clickhouse>")
        super().__init__(self.folder, f"--config-file={self.config}")

    def start(self, same_ports: bool = True) -> None:
        super().start(same_ports)

    @contextlib.contextmanager
    def killed(self) -> Iterator[None]:
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def cut(*relays: Relay | None) -> Iterator[None]:
    for relay in filter(None, relays):
        relay.is_open.clear()
    try:
        yield
    finally:
        for relay in filter(None, relays):
            relay.is_open.set()


def remote_servers(shards: Sequence[Sequence[Node]], extra: str = "") -> str:
    """They are the cluster `main`."""

    def replicas(nodes: Sequence[Node]) -> str:
        return "".join(f"<replica><host>{HOST}</host><port>{node.tcp_port}</port></replica>" for node in nodes)

    listed = "".join(f"<shard><internal_replication>1</internal_replication>{replicas(s)}</shard>" for s in shards)
    return f"<remote_servers><main>{extra}{listed}</main></remote_servers>"


class Cluster(contextlib.ExitStack):
    """Shards of replicas, with the macros {shard} and {replica}. All must stop cleanly at the end.

    With `relays`, each node reaches ZooKeeper, and is reached by its peers, through a relay of its own.
    """

    def __init__(
        self,
        folder: Path,
        shards: int,
        replicas: int,
        keeper: ZooKeeper | None,
        relays: bool = False,
        session_ms: int = 30000,
        extra: str = "",
    ) -> None:
        super().__init__()
        self.shards = [[Node(folder / f"s{s}r{r}") for r in range(replicas)] for s in range(shards)]
        self.nodes = [node for shard in self.shards for node in shard]
        with contextlib.ExitStack() as started:
            for number, shard in enumerate(self.shards):
                for node in shard:
                    elements = remote_servers(self.shards, extra) + "<query_log/>"
                    elements += f"<macros><shard>{number}</shard><replica>{node.folder.name}</replica></macros>"
                    if keeper and relays:
                        node.keeper_relay = started.enter_context(contextlib.closing(Relay(keeper.port)))
                        own = Relay(node.interserver_port, node.interserver_port)
                        node.peer_relay = started.enter_context(contextlib.closing(own))
                    if keeper:
                        host, port = (RELAY_HOST, node.keeper_relay.port) if node.keeper_relay else (HOST, keeper.port)
                        elements += f"""<zookeeper><node><host>{host}</host><port>{port}</port></node>
                            <session_timeout_ms>{session_ms}</session_timeout_ms></zookeeper>
                            <interserver_http_host>{host}</interserver_http_host>
                            <interserver_http_port>{node.interserver_port}</interserver_http_port>"""
                    node.configure(elements)
                    started.callback(node.stop)
            self.enter_context(started.pop_all())
