"""Random inserts, updates, deletes, ALTERs, merges and restarts on each engine, against a dictionary of the rows.

Readers ask for a digest of the table all the while, and each answer must be one that the table had during the query.
"""

import contextlib
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.integration.fixtures import ServerTest, eventually
from tools.harness import Client, NoAnswerError, QueryError

STEPS = int(os.environ.get("STOA_MODEL_STEPS", "70"))
SEED = int(os.environ.get("STOA_MODEL_SEED", "1"))
KEYS = 150_000


class Latest:
    """Each key has one value. Subclasses differ in how an insert reaches it."""

    engine = "ReplacingMergeTree(version)"
    value_type = "Int64"

    def __init__(self) -> None:
        self.rows: dict[int, int] = {}
        self.version = 0

    def combine(self, old: int | None, new: int) -> int | None:
        return new

    def insert(self, keys: range, base: int) -> str:
        self.version += 1
        for key in keys:
            if (value := self.combine(self.rows.pop(key, None), base + key % 7)) is not None:
                self.rows[key] = value
        return f"INSERT INTO t (k, v, version, sign) {self.new_rows(keys, base)}"

    def new_rows(self, keys: range, base: int) -> str:
        source = f"numbers({keys.start}, {keys.stop - keys.start}, {keys.step})"
        return f"SELECT number, {base} + toInt64(number % 7), {self.version}, 1 FROM {source}"


class Unique(Latest):
    """A plain table, into which only new keys are inserted."""

    engine = "MergeTree"

    def combine(self, old: int | None, new: int) -> int | None:
        return new if old is None else old

    def new_rows(self, keys: range, base: int) -> str:
        return super().new_rows(keys, base) + " WHERE number NOT IN (SELECT k FROM t)"


class Sums(Latest):
    engine = "SummingMergeTree(v)"

    def combine(self, old: int | None, new: int) -> int | None:
        return (old or 0) + new or None


class Greatest(Latest):
    engine = "AggregatingMergeTree"
    value_type = "SimpleAggregateFunction(max, Int64)"

    def combine(self, old: int | None, new: int) -> int | None:
        return new if old is None else max(old, new)


class Cancelling(Latest):
    engine = "CollapsingMergeTree(sign)"

    def new_rows(self, keys: range, base: int) -> str:
        among = f"k >= {keys.start} AND k < {keys.stop} AND (k - {keys.start}) % {keys.step} = 0"
        old = f"SELECT k, v, version, toInt8(-1) AS s FROM t FINAL WHERE {among}"
        return f"SELECT * FROM ({old} UNION ALL {super().new_rows(keys, base)}) ORDER BY s"


class Versioned(Cancelling):
    engine = "VersionedCollapsingMergeTree(sign, version)"


class ModelTest(ServerTest):
    def digest(self) -> str:
        rows = self.model.rows
        return f"{len(rows)}\t{sum(rows.values())}\t{sum(key * value for key, value in rows.items())}\n"

    def next_insert(self) -> str:
        size, step = self.random.choice([(5, 1), (300, 97), (20_000, 3), (120_000, 1)])
        first = self.random.randrange(KEYS - size * step)
        return self.model.insert(range(first, first + size * step, step), self.random.randint(-8, 8))

    def next_change(self) -> str:
        rows = self.model.rows
        modulus, low = self.random.choice([2, 31, 1009]), self.random.randint(-6, 12)
        where = f"k % {modulus} = 1 AND v >= {low}"
        keys = [key for key, value in rows.items() if key % modulus == 1 and value >= low]
        if self.random.random() < 0.5:
            for key in keys:
                del rows[key]
            return f"DELETE FROM t WHERE {where}"
        for key in keys:
            rows[key] = abs(rows[key]) + 1
        return f"UPDATE t SET v = toInt64(abs(v)) + 1 WHERE {where}"

    def next_alter(self) -> str:
        """None of these changes the digest."""
        self.alters += 1
        return self.random.choice(
            [
                f"ALTER TABLE t ADD COLUMN c{self.alters} String DEFAULT toString(k)",
                f"ALTER TABLE t MODIFY COLUMN note {self.random.choice(['String', 'UInt32', 'UInt64'])}",
                f"ALTER TABLE t MODIFY ORDER BY {self.next_key()}",
                "ALTER TABLE t APPLY DELETED MASK",
                "OPTIMIZE TABLE t FINAL",
                "OPTIMIZE TABLE t PARTITION 1",
            ]
        )

    def next_key(self) -> str:
        return self.random.choice(["(k, k % 5)", "(k % 5, k)"])

    def read(self) -> int:
        answers = 0
        while not self.done.wait(0.005):
            first = self.committed
            with contextlib.closing(Client(self.server.port)) as client, contextlib.suppress(NoAnswerError):
                try:
                    answer = client.execute(self.query).decode()
                except QueryError:
                    if self.restarts_begun == 0:
                        raise
                    continue
                self.assertIn(answer, self.digests[first:])
                answers += 1
        return answers

    def make_steps(self) -> None:
        for step in range(STEPS):
            make = self.random.choices([self.next_insert, self.next_change, self.next_alter, None], [9, 6, 3, 1])[0]
            statement = make() if make else "a restart"
            self.digests.append(self.digest())
            if make:
                self.server.execute(statement)
            else:
                self.restarts_begun += 1
                self.server.kill()
                self.server.start()
            self.committed += 1
            self.assertEqual(self.server.execute(self.query), self.digests[-1], f"step {step}: {statement}")

    def check(self, model: Latest) -> None:
        self.model, self.random = model, random.Random(f"{SEED} {model.engine}")
        self.query = "SELECT count(), sum(v), sum(toInt64(k) * v) FROM t" + (
            "" if model.engine == "MergeTree" else " FINAL"
        )
        self.digests, self.committed, self.alters, self.restarts_begun = [self.digest()], 0, 0, 0
        self.done = threading.Event()
        self.server.execute(
            f"""CREATE TABLE t (k UInt64, v {model.value_type}, version UInt32, sign Int8, note UInt32 DEFAULT k % 1000)
                ENGINE = {model.engine} PARTITION BY k % 2 ORDER BY (k, k % 5)"""
        )
        with ThreadPoolExecutor() as pool:
            reader = pool.submit(self.read)
            try:
                self.make_steps()
            finally:
                self.done.set()
            self.assertGreater(reader.result(), 0)

    def test_plain(self) -> None:
        self.check(Unique())

    def test_replacing(self) -> None:
        self.check(Latest())

    def test_summing(self) -> None:
        self.check(Sums())

    def test_aggregating(self) -> None:
        self.check(Greatest())

    def test_collapsing(self) -> None:
        self.check(Cancelling())

    def test_versioned_collapsing(self) -> None:
        self.check(Versioned())


class ChangesBesideInsertsTest(ServerTest):
    def test_no_insert_is_lost_to_a_change(self) -> None:
        self.server.execute("CREATE TABLE t (id UInt64, v UInt32, text String) ENGINE = MergeTree ORDER BY id")
        self.server.execute("INSERT INTO t SELECT number, 0, toString(number) FROM numbers(200000)")
        done = threading.Event()

        def insert(first: int) -> int:
            rows = 0
            with contextlib.closing(Client(self.server.port)) as client:
                while not done.wait(0.02):
                    size = 3 if rows % 2 else 20_001
                    client.execute(
                        f"INSERT INTO t SELECT number, 0, toString(number) FROM numbers({first + rows}, {size})"
                    )
                    rows += size
            return rows

        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(insert, first) for first in (10**10, 2 * 10**10)]
            try:
                for turn in range(6):
                    self.server.execute(f"ALTER TABLE t MODIFY COLUMN text {'String' if turn % 2 else 'UInt64'}")
                    self.server.execute(f"ALTER TABLE t MODIFY ORDER BY {'id' if turn % 2 else '(id % 3, id)'}")
                    self.server.execute(f"DELETE FROM t WHERE id < 200000 AND id % 100 = {turn}")
                    self.server.execute("UPDATE t SET v = v + 1 WHERE id < 200000 AND id % 100 = 99")
            finally:
                done.set()
            rows = 188_000 + sum(writer.result() for writer in writers)
        survey = "SELECT count(), uniqExact(id), sum(v), countIf(text != toString(id)) FROM t"
        self.assertEqual(self.server.execute(survey), f"{rows}\t{rows}\t12000\t0\n")
        self.server.kill()
        self.server.start()
        self.assertEqual(self.server.execute(survey), f"{rows}\t{rows}\t12000\t0\n")


class BackgroundExpiryTest(ServerTest):
    def test_a_group_is_made_once(self) -> None:
        self.server.execute(
            """CREATE TABLE t (k UInt8, at DateTime, v UInt32, c UInt32) ENGINE = MergeTree ORDER BY k
               TTL at + INTERVAL 1 DAY GROUP BY k SET v = sum(v), c = count()"""
        )
        for key in (1, 2):
            self.server.execute(f"INSERT INTO t VALUES ({key}, 1000, 1, 1), ({key}, 2000, 2, 1)")
            self.assertTrue(eventually(lambda: self.server.execute("SELECT count() = uniqExact(k) FROM t") == "1\n"))
        self.assertEqual(self.server.execute("SELECT k, v, c FROM t ORDER BY k"), "1\t3\t2\n2\t3\t2\n")
