"""One test for each file under tests/sql and for each page whose examples run; sql_file.py describes them."""

import contextlib
import functools
import re
from pathlib import Path

from tests.integration.fixtures import ServerTest, eventually
from tests.integration.sql_file import ANY_ERROR, Step, read_steps
from tools import ROOT
from tools.harness import Client, NoAnswerError, QueryError

SQL_FOLDER = ROOT / "tests" / "sql"


def mismatch(client: Client, step: Step) -> str | None:
    """What the server answered, unless that is what the step expects."""
    try:
        out = client.execute(step.sql, step.params).decode("utf-8", "surrogateescape")
    except QueryError as error:
        return None if step.error in (ANY_ERROR, error.code or ANY_ERROR) else str(error)
    except NoAnswerError as error:
        return f"no answer: {error}"
    return None if step.error is None and step.accepts(out) else out


class SqlTest(ServerTest):
    def run_file(self, file: Path) -> None:
        self.server.execute("CREATE DATABASE test")
        client = self.enterContext(contextlib.closing(Client(self.server.port, timeout=120, wait_end_of_query="1")))
        client.execute("USE test")
        steps = read_steps(file)
        self.assertTrue(steps, f"{file} has no statements")
        for step in steps:
            if "eventually" in step.flags:
                eventually(lambda step=step: mismatch(client, step) is None)
            if (got := mismatch(client, step)) is not None:
                want = step.out if step.error is None else f"error {step.error or 'of any code'}"
                self.fail(f"{file.relative_to(ROOT)}:{step.line_number}\n{step.sql}\n- want:\n{want}\n- got:\n{got}")


for sql_file in SQL_FOLDER.rglob("*.test"):
    name = re.sub(r"\W", "_", str(sql_file.relative_to(SQL_FOLDER).with_suffix("")))
    setattr(SqlTest, f"test_{name}", functools.partialmethod(SqlTest.run_file, sql_file))

for page in ["backups", "changing-data", "rollups", "table-design", "users"]:
    test = functools.partialmethod(SqlTest.run_file, ROOT / "docs" / f"{page}.md")
    setattr(SqlTest, f"test_docs_{page.replace('-', '_')}", test)
