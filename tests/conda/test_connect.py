"""clickhouse-connect, from conda-forge."""

import os
import subprocess

from tests.integration.fixtures import ServerTest
from tools import ROOT
from tools.conda import conda_programs


class ConnectTest(ServerTest):
    def test_connect(self):
        command = [
            conda_programs("clickhouse-connect", "0.15.1") / "python",
            "-m",
            "unittest",
            "tests.conda.connect_checks",
        ]
        environment = {**os.environ, "STOA_HTTP_PORT": str(self.server.port), "TZ": "UTC"}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
