"""Runs the command-line programs that tests use as clients."""

import subprocess
from pathlib import Path


def run(*command: str | Path, **options) -> subprocess.CompletedProcess[str]:
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def said(*command: str | Path, **options) -> str:
    """All that the program wrote, to either stream."""
    result = run(*command, **options)
    return result.stdout + result.stderr


def curl(*arguments: str | Path, **options) -> str:
    return said("curl", "--silent", "--show-error", "--noproxy", "*", *arguments, **options)


def make_certificate(folder: Path, name: str, *flags: str) -> tuple[Path, Path]:
    """A certificate for 127.0.0.1 that is its own authority, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *(flags or ["-noenc"])]
    run("openssl", "req", "-x509", *kind, *subject, "-keyout", key, "-out", certificate, check=True)
    return certificate, key
