"""ClickHouse's client for Node.js, from npm."""

import os
import subprocess
from pathlib import Path

from tests.integration.fixtures import ServerTest
from tools.harness import HOST
from tools.npm import node_modules


class NodeClientTest(ServerTest):
    def test_client(self):
        environment = {
            **os.environ,
            "NODE_PATH": str(node_modules("@clickhouse/client", "1.26.0")),
            "STOA_URL": f"http://{HOST}:{self.server.port}",
        }
        command = ["node", Path(__file__).with_name("node_checks.js")]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
