"""SIGKILL under concurrent inserts and merges: every acknowledged insert is there once, and none in part."""

import contextlib
import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ServerTest, eventually
from tools.harness import Client, NoAnswerError

ROUNDS = int(os.environ.get("STOA_CRASH_ROUNDS", "15"))
SMALL, MEDIUM, LARGE = (1, 20), (1_000, 30_000), (150_000, 300_000)  # rows of one insert
WRITERS = [(SMALL, 0.0), (SMALL, 0.0), (SMALL, 0.002), (MEDIUM, 0.02), (LARGE, 0.2)]  # and seconds between inserts

CREATE = """CREATE TABLE t (batch UInt64, n UInt64, text String)
            ENGINE = MergeTree PARTITION BY n % 3 ORDER BY (n, batch)"""
SURVEY = "SELECT batch, count(), sum(n), sum(n * n), countIf(text != toString(batch + n)) FROM t GROUP BY batch"


def insert_statement(batch: int, rows: int) -> str:
    if rows <= SMALL[1]:
        return "INSERT INTO t VALUES " + ", ".join(f"({batch}, {n}, '{batch + n}')" for n in range(rows))
    # Several blocks, each with several partitions, must still commit as one.
    select = f"SELECT {batch}, number, toString({batch} + number) FROM numbers({rows})"
    return f"INSERT INTO t {select} SETTINGS max_insert_block_size = 100000"


def whole_batch(rows: int) -> list[int]:
    """What SURVEY gives for the numbers below `rows`, each there once and undamaged."""
    return [rows, rows * (rows - 1) // 2, rows * (rows - 1) * (2 * rows - 1) // 6, 0]


class CrashTest(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.batches = itertools.count()
        self.sent: dict[int, int] = {}  # the rows of each batch
        self.durable: set[int] = set()  # acknowledged, or seen after a restart
        self.killed = threading.Event()

    def write(self, sizes: tuple[int, int], pause: float) -> None:
        with contextlib.closing(Client(self.server.port)) as client, contextlib.suppress(NoAnswerError):
            while not self.killed.wait(pause):
                batch = next(self.batches)
                self.sent[batch] = rows = random.Random(batch).randint(*sizes)
                client.execute(insert_statement(batch, rows))
                self.durable.add(batch)

    def merge(self) -> None:
        statements = itertools.cycle(["OPTIMIZE TABLE t", "OPTIMIZE TABLE t FINAL"])
        with contextlib.closing(Client(self.server.port)) as client, contextlib.suppress(NoAnswerError):
            while not self.killed.wait(0.03):
                client.execute(next(statements))

    def work_until_killed(self, seconds: float) -> None:
        self.killed.clear()
        before = len(self.durable)
        with ThreadPoolExecutor(len(WRITERS) + 1) as pool:
            jobs = [pool.submit(self.merge), *(pool.submit(self.write, *writer) for writer in WRITERS)]
            progressed = eventually(lambda: len(self.durable) > before)
            time.sleep(seconds)
            survived = self.server.alive()
            self.server.kill()
            self.killed.set()
        for job in jobs:
            job.result()
        self.assertTrue(survived, self.server.log.read_text()[-2000:])
        self.assertTrue(progressed, "no insert was acknowledged")

    def check_table(self) -> None:
        rows = [[int(field) for field in line.split("\t")] for line in self.server.execute(SURVEY).splitlines()]
        found = {row[0]: row[1:] for row in rows}
        self.assertEqual(self.durable - found.keys(), set(), "inserts were lost")
        self.assertEqual(found.keys() - self.sent.keys(), set(), "inserts came from nowhere or came back")
        for batch, survey in found.items():
            self.assertEqual(survey, whole_batch(self.sent[batch]), f"insert {batch} is partial, doubled or damaged")
        # Recovery has decided the fate of the unanswered inserts, and a later one must not change it.
        self.durable = set(found)
        self.sent = {batch: self.sent[batch] for batch in found}

    def test_acknowledged_inserts_survive_whole_and_once(self):
        self.server.execute(CREATE)
        durations = random.Random(1)
        for _ in range(ROUNDS):
            self.work_until_killed(durations.uniform(0, 0.8))
            self.server.start()
            self.check_table()
