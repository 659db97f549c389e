"""Writes docs/functions.md from what the built program says in system.functions."""

import collections
import dataclasses
import json
import subprocess

from tools import ROOT
from tools.harness import BINARY

PAGE = ROOT / "docs" / "functions.md"
AGGREGATE_SOURCE = " FROM numbers(10)"
INTRODUCTION = """# Functions

`make docs` writes this page from `system.functions`, and `make test` runs its examples. Results are shown as
`TabSeparated` gives them. Aliases, and the names of aggregate functions, match in any letter case.
"""


@dataclasses.dataclass(frozen=True)
class Function:
    name: str
    aliases: list[str]
    is_aggregate: bool
    description: str
    query: str
    result: str


def registered_functions() -> list[Function]:
    """In alphabetical order."""
    command = [str(BINARY), "local", "-q", "SELECT * FROM system.functions FORMAT JSONEachRow"]
    rows = [json.loads(line) for line in subprocess.check_output(command, stdin=subprocess.DEVNULL).splitlines()]
    rows.sort(key=lambda row: (row["name"].lower(), row["name"]))
    aliases = collections.defaultdict(list)
    for row in rows:
        aliases[row["alias_to"]].append(row["name"])
    functions = []
    for row in rows:
        if not row["alias_to"]:
            name, (query, _, result) = row["name"], row["examples"].partition("\n")
            functions.append(Function(name, aliases[name], row["is_aggregate"], row["description"], query, result))
    return functions


def code(text: str) -> str:
    if not text:
        return "(empty)"
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def table_row(function: Function) -> str:
    example = function.query.removeprefix("SELECT ").removesuffix(AGGREGATE_SOURCE)
    names = ", ".join(code(name) for name in [function.name, *function.aliases])
    cells = [names, function.description, *([code(example), code(function.result)] if example else ["", ""])]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def page(functions: list[Function]) -> str:
    def table(is_aggregate: bool) -> str:
        rows = (table_row(function) for function in functions if function.is_aggregate == is_aggregate)
        return "| Name, aliases | Description | Example | Result |\n|---|---|---|---|\n" + "".join(rows)

    return (
        f"{INTRODUCTION}\n## Scalar functions\n\n{table(is_aggregate=False)}\n## Aggregate functions\n\n"
        f"The examples select `{AGGREGATE_SOURCE.strip()}`.\n\n{table(is_aggregate=True)}"
    )


if __name__ == "__main__":
    PAGE.write_text(page(registered_functions()), encoding="utf-8")
