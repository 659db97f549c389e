"""Checks the format and the lint of all C++ and Python: `make lint`. With --fix it formats them: `make format`.

clang-tidy is slow, so a pass is remembered under a hash of all that it depended on.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import CACHE, ROOT
from tools.conda import conda_programs

INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests" / "unit"]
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


def precompile_standard_headers(command: str) -> Path:
    """Parsing them anew for each file would take a third of the time. `command` gives the options of the build."""
    header = ROOT / "build" / "standard_headers.h"
    header.write_text("".join(f"#include <{name}>\n" for name in STANDARD_HEADERS.split()))
    options = [word for word in command.split() if re.match(r"-(std|O|m|fno-|ffp-|DNDEBUG)", word)]
    compiled = header.with_suffix(".pch")
    subprocess.run(
        ["clang++-22", *options, "-pthread", "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", compiled],
        check=True,
    )
    return compiled


def tidy(file: Path, command: str, headers: Path) -> bool:
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for source in [ROOT / ".clang-tidy", *sorted(with_includes(file))]:
        digest.update(source.read_bytes())
    passed = TIDY_PASSES / digest.hexdigest()
    if passed.exists():
        return True
    extras = [f"--extra-arg={word}" for word in ("-pthread", "-include-pch", headers)]
    result = subprocess.run(
        ["clang-tidy-22", "--quiet", *extras, "-p", ROOT / "build", file], capture_output=True, text=True
    )
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy_all() -> bool:
    TIDY_PASSES.mkdir(parents=True, exist_ok=True)
    units = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    headers = precompile_standard_headers(units[0]["command"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: tidy(Path(unit["file"]), unit["command"], headers), units))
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
