"""No shortcut changes an answer. STOA_TEST_SCALE multiplies the work, and STOA_SEED is the first table's seed."""

import collections
import contextlib
import os
import re

from tests.integration.fixtures import SCALE, ServerTest
from tests.integration.random_sql import RandomTable
from tools.harness import Client, QueryError

FIRST_SEED = int(os.environ.get("STOA_SEED", "0"))
SHORTCUTS = """use_primary_key use_partition_pruning use_skip_indexes optimize_use_projections optimize_move_to_prewhere
    query_plan_enable_optimizations""".split()  # noqa: SIM905
INTERNAL_ERRORS = {49, 1001, 1002, None}


def answer(engine, sql: str) -> str | QueryError:
    try:
        # Which of two equal zeros is the least or comes first is not determined.
        return re.sub(r"(?m)(^|\t)-0(?=\t|$)", r"\g<1>0", engine.execute(sql).decode("latin-1"))
    except QueryError as error:
        return error


class AnswersCase(ServerTest):
    def setUp(self):
        super().setUp()
        self.fast = self.connect()
        self.plain = self.connect(max_threads="1", **dict.fromkeys(SHORTCUTS, "0"))
        self.counts = collections.Counter()

    def connect(self, **settings: str) -> Client:
        return self.enterContext(
            contextlib.closing(Client(self.server.port, wait_end_of_query="1", log_queries="0", **settings))
        )

    def expect(self, want: str | QueryError, sql: str, client: Client | None = None) -> None:
        """A shortcut may skip the rows that an error comes from, but may not bring one about."""
        got = answer(client or self.fast, sql)
        if isinstance(want, QueryError):
            self.assertNotIn(want.code, INTERNAL_ERRORS, f"{sql}\n{want}")
            self.counts["refused"] += 1
        else:
            self.assertEqual(str(got)[:9999], want[:9999], f"\n{self.definition}\n{sql}")
            self.counts["compared"] += 1

    def fill(self, table: RandomTable) -> list[str]:
        self.fast.execute("DROP TABLE IF EXISTS t")
        self.definition = table.create()
        self.fast.execute(self.definition)
        self.fast.execute("SYSTEM STOP MERGES t")
        inserts = [table.insert() for _ in range(table.random.randint(1, 4))]
        for insert in inserts:
            self.fast.execute(insert)
        return inserts

    def for_each_table(self, count: int, check, tame: bool = False) -> None:
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            with self.subTest(seed=seed):
                check(RandomTable("t", seed, tame))
        print(dict(self.counts))
        self.assertGreater(self.counts["compared"], 10 * self.counts["refused"])


class AnswersTest(AnswersCase):
    def check_condition(self, condition: str) -> None:
        counts = answer(self.plain, f"SELECT countIf({condition}), sumIf(id, {condition}), count(), sum(id) FROM t")
        if isinstance(counts, QueryError):
            return self.expect(counts, f"SELECT count() FROM t WHERE {condition}")
        passing, ids, *whole = counts.split()
        self.expect(f"{passing}\n", f"SELECT count() FROM t WHERE {condition}")
        self.expect(f"{ids}\n", f"SELECT sum(id) FROM t WHERE {condition}")
        cases = [condition, f"NOT ({condition})", f"({condition}) IS NULL"]
        rows = " UNION ALL ".join(f"SELECT id FROM t WHERE {case}" for case in cases)
        self.expect("\t".join(whole) + "\n", f"SELECT count(), sum(id) FROM ({rows})")

    def check_table(self, table: RandomTable) -> None:
        self.fill(table)
        if table.chance(0.3):
            self.fast.execute(f"DELETE FROM t WHERE intHash32(intDiv(id, {table.random.choice([1, 20])})) % 3 = 0")
        answers = {sql: answer(self.plain, sql) for sql in (table.query() for _ in range(20))}
        for statements in [[], ["SYSTEM START MERGES t", "OPTIMIZE TABLE t FINAL"]]:
            for statement in statements:
                self.fast.execute(statement)
            for sql, want in answers.items():
                self.expect(want, sql)
            for _ in range(10):
                self.check_condition(table.condition())

    def test_shortcuts_and_merges_change_no_answer(self):
        self.for_each_table(50 * SCALE, self.check_table)
