"""Python that the tests, the benchmarks and the linters share. Run modules from the top of the repository."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stoa"
