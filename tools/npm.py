"""Packages from npm, which are installed into the cache on first use."""

import re
import subprocess
from pathlib import Path

from tools import CACHE


def node_modules(package: str, version: str) -> Path:
    """A folder that has the package and what it needs."""
    prefix = CACHE / "peers" / re.sub(r"\W+", "-", f"{package}-{version}").strip("-")
    if not (prefix / "node_modules" / package).exists():
        print(f"Installing {package} {version} from npm into {prefix}", flush=True)
        prefix.mkdir(parents=True, exist_ok=True)
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(prefix)]
        subprocess.run([*install, f"{package}@{version}"], check=True)
    return prefix / "node_modules"
