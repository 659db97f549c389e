"""Saves a data folder of this build, with its answers, as tests/stored/NAME.tar.xz. Every later build must give them.

Add one when the format grows, and never change one that is there.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tools import ROOT
from tools.harness import Server

STORED = ROOT / "tests" / "stored"


def force_checkpoint(server: Server) -> None:
    while not list(server.data.glob("log/checkpoint-*")):
        server.execute("CREATE TABLE filler ORDER BY () AS SELECT cityHash64(number) FROM numbers(3000)")
        server.execute("DROP TABLE filler")


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as temporary, tarfile.open(STORED / f"{name}.tar.xz", "x:xz") as archive:
        server = Server(Path(temporary))
        for statement in (STORED / "tables.sql").read_text().split(";\n")[:-1]:
            if "-- checkpoint" in statement:
                force_checkpoint(server)
            server.execute(statement)
        server.stop()

        def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            entry.uname = entry.gname = ""
            return entry

        for folder in ("log", "parts", "backups"):
            archive.add(server.data / folder, f"data/{folder}", filter=anonymous)
        server.start()
        questions = (STORED / "questions.sql").read_text().splitlines()[1:]
        answers = Path(temporary) / "answers.json"
        answers.write_text(json.dumps([[sql, server.execute(sql)] for sql in questions], indent=1))
        server.stop()
        archive.add(answers, answers.name, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
