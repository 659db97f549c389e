"""Checks the format and the lint of all C++ and Python: `make lint`. With --fix it formats them: `make format`.

clang-tidy is slow, so a pass is remembered under a hash of all that it depended on.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import CACHE, ROOT
from tools.conda import conda_programs

INCLUDE_FOLDERS = [ROOT, ROOT / "include", ROOT / "src", ROOT / "tests", ROOT / "tests" / "unit"]
TIDY_PASSES = CACHE / "tidy"
STANDARD_HEADERS = """algorithm array atomic bit charconv chrono cmath condition_variable functional
    map memory mutex numeric optional ranges set span string thread variant vector"""
RUFF_VERSION = "0.16.9"


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def cpp_files() -> list[Path]:
    folders = ["benchmarks", "include", "src", "tests"]
    return sorted(file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in {".cpp", ".h"})


def find_ruff() -> Path:
    """Debian 12 has no ruff. One on the PATH is used, or else conda-forge's is installed into the cache."""
    if installed := shutil.which("ruff"):
        return Path(installed)
    return conda_programs("ruff", RUFF_VERSION) / "ruff"


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    names = re.findall(r'^#\s*include "(.+?)"', file.read_text(), re.MULTILINE)
    return [folder / name for name in names for folder in [file.parent, *INCLUDE_FOLDERS] if (folder / name).is_file()]


def with_includes(file: Path) -> set[Path]:
    found, unvisited = {file}, [file]
    while unvisited:
        new = set(direct_includes(unvisited.pop())) - found
        found |= new
        unvisited += new
    return found


def precompile_standard_headers(options: list[str]) -> Path:
    """Parsing them anew for each file would take a third of the time."""
    header = ROOT / "build" / "standard_headers.h"
    header.write_text("".join(f"#include <{name}>\n" for name in STANDARD_HEADERS.split()))
    options = [word for word in options if re.match(r"-(std|O|m|fno-|ffp-|DNDEBUG)", word)]
    compiled = header.with_suffix(".pch")
    subprocess.run(
        ["clang++-22", *options, "-pthread", "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", compiled],
        check=True,
    )
    return compiled


def compiled_files() -> dict[Path, list[str]]:
    """The options of each source file. A batch is taken apart, which shows that each file has its own includes."""
    files = {}
    for unit in json.loads((ROOT / "build" / "compile_commands.json").read_text()):
        options = shlex.split(unit["command"])[1:]
        file = Path(unit["file"])
        for source in direct_includes(file) if file.parent.name == "Unity" else [file]:
            files[source.resolve()] = options[: options.index("-o")]
    fuzzing = files[ROOT / "tests" / "fuzz" / "mutation_test.cpp"]  # The rest of the folder is of another preset.
    return dict.fromkeys((ROOT / "tests" / "fuzz").glob("*.cpp"), fuzzing) | files


def mark_of_pass(file: Path, options: list[str]) -> Path:
    digest = hashlib.sha256(" ".join(options).replace(str(ROOT), "").encode())
    for source in [ROOT / ".clang-tidy", ROOT / "tests" / ".clang-tidy", *sorted(with_includes(file))]:
        digest.update(source.read_bytes())
    return TIDY_PASSES / digest.hexdigest()


def tidy(file: Path, options: list[str], headers: Path) -> bool:
    command = ["clang-tidy-22", "--quiet", str(file), "--", *options, "-pthread", "-include-pch", str(headers)]
    command.append("-Wno-unknown-pragmas")  # They are GCC's, which checks them.
    mark = mark_of_pass(file, options)  # before the file can be edited
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy_all() -> bool:
    TIDY_PASSES.mkdir(parents=True, exist_ok=True)
    changed = [unit for unit in compiled_files().items() if not mark_of_pass(*unit).exists()]
    if not changed:
        return True
    headers = precompile_standard_headers(changed[0][1])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: tidy(unit[0], unit[1], headers), changed))
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="rewrite files instead of checking them")
    fix = parser.parse_args().fix
    ruff = find_ruff()
    if fix:
        results = {
            "clang-format": succeeds("clang-format-22", "-i", *cpp_files()),
            "ruff format": succeeds(ruff, "format"),
            "ruff check": succeeds(ruff, "check", "--fix"),
        }
    else:
        results = {
            "clang-format": succeeds("clang-format-22", "--dry-run", "-Werror", *cpp_files()),
            "ruff format": succeeds(ruff, "format", "--check"),
            "ruff check": succeeds(ruff, "check"),
            "mypy": succeeds("mypy"),
            "clang-tidy": tidy_all(),
        }
    for name, passed in results.items():
        print(f"{name}: {'passed' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
