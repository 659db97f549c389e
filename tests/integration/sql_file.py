"""The files under tests/sql. Each paragraph is one step; the steps run in order, in an empty database `test`.

# a comment
#unordered              rows may come in any order
#param id=7             binds {id:UInt64}
#contains               each expected line is a piece of the answer
#eventually             asked again until it is right
#beyond                 Stoa departs from ClickHouse here, on purpose
SELECT ...
| an expected line of TabSeparated output
! 47                    or the expected error code; a bare ! takes any code
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

ANY_ERROR = 0
LONG_FLOAT = re.compile(r"(-?\d+\.\d{7,}(?:e[-+]?\d+)?)")
MAX_FLOAT_LENGTH = 24  # anything longer is a decimal, and exact


@dataclass
class Step:
    line_number: int
    sql: str = ""
    out: str = ""
    error: int | None = None
    flags: list[str] = field(default_factory=list)
    params: dict[str, str] = field(default_factory=dict)

    def accepts(self, out: str) -> bool:
        want, got = self.out.split("\n"), out.split("\n")
        if "contains" in self.flags:
            return all(piece in out for piece in want)
        if "unordered" in self.flags:
            want, got = sorted(want), sorted(got)
        return len(want) == len(got) and all(map(same_line, want, got))


def same_line(want: str, got: str) -> bool:
    """Equal text, but for the last digits of long floats, which depend on the order of additions."""
    left, right = LONG_FLOAT.split(want), LONG_FLOAT.split(got)
    return left[::2] == right[::2] and all(
        a == b or (max(len(a), len(b)) <= MAX_FLOAT_LENGTH and math.isclose(float(a), float(b), rel_tol=1e-12))
        for a, b in zip(left[1::2], right[1::2], strict=True)
    )


def parse_step(paragraph: str, line_number: int) -> Step:
    step, sql = Step(line_number), []
    for line in paragraph.split("\n"):
        if line.startswith("#param "):
            name, _, value = line.removeprefix("#param ").partition("=")
            step.params[name] = value
        elif re.fullmatch(r"#\w+", line):
            step.flags.append(line[1:])
        elif line.startswith("|"):
            step.out += line[2:] + "\n"
        elif line.startswith("!"):
            step.error = int(line[1:].strip() or ANY_ERROR)
        elif not line.startswith("#"):
            sql.append(line)
    step.sql = "\n".join(sql)
    return step


def read_steps(file: Path) -> list[Step]:
    text = file.read_text("utf-8", "surrogateescape")
    if file.suffix == ".md":
        # Of a page only the SQL blocks count. The rest becomes empty lines, so that the steps keep their line numbers.
        pieces = re.split(r"(?s)(?<=```sql\n)(.*?)(?=```)", text)
        text = "".join(piece if i % 2 else "\n" * piece.count("\n") for i, piece in enumerate(pieces))
    paragraphs = re.finditer(r".+(?:\n.+)*", text)
    steps = [parse_step(found[0], text.count("\n", 0, found.start()) + 1) for found in paragraphs]
    return [step for step in steps if step.sql]
