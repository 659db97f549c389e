"""Random queries give the answers of ClickHouse, which reads the same rows from a table without keys or indexes."""

import contextlib

from benchmarks.peers import ClickHouse
from tests.integration.fixtures import SCALE
from tests.integration.random_sql import RandomTable
from tests.integration.test_answers import AnswersCase, answer
from tools.harness import QueryError


class ClickHouseTest(AnswersCase):
    def compare(self, table: RandomTable) -> None:
        for statement in ["DROP TABLE IF EXISTS t", table.create_plain(), *self.fill(table)]:
            self.peer.execute(statement)
        conditions = (f"SELECT count(), sum(id) FROM t WHERE {table.condition(0)}" for _ in range(20))
        for sql in [*conditions, *(table.query() for _ in range(10))]:
            # Stoa takes some calls that ClickHouse refuses.
            if not isinstance(want := answer(self.peer, sql), QueryError):
                self.expect(want, sql)

    def test_the_answers_are_the_same(self):
        self.peer = self.enterContext(contextlib.closing(ClickHouse(self.folder / "peer")))
        # It takes min(x + 1) for min(x) + 1, which is not so where that overflows.
        self.peer.execute("SET optimize_arithmetic_operations_in_aggregate_functions = 0")
        self.for_each_table(10 * SCALE, self.compare, tame=True)
