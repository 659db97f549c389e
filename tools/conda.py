"""Packages from conda-forge, which are installed into the cache on first use."""

import shutil
import subprocess
import sys
from pathlib import Path

from tools import CACHE


def conda_programs(package: str, version: str) -> Path:
    """The `bin` folder of an environment that has the package."""
    prefix = CACHE / f"{package}-{version}"
    if not (prefix / "bin").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"{package} {version} is missing, and so is micromamba, which would install it.")
        print(f"Installing {package} {version} from conda-forge into {prefix}", flush=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), "--channel", "conda-forge"]
        subprocess.run([*create, f"{package}={version}"], check=True)
    return prefix / "bin"
