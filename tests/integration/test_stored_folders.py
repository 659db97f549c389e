"""The data folders that earlier builds wrote open with the same answers. tools/stored_folder.py makes them."""

import json
import subprocess
import tarfile

from tests.integration.fixtures import FolderTest
from tools import ROOT
from tools.harness import BINARY, Server

ARCHIVES = sorted((ROOT / "tests" / "stored").glob("*.tar.xz"))


class StoredFolderTest(FolderTest):
    def test_each_gives_its_answers(self):
        self.assertTrue(ARCHIVES)
        for path in ARCHIVES:
            with tarfile.open(path) as archive:
                archive.extractall(self.folder / path.name)
            server = Server(self.folder / path.name)
            self.addCleanup(server.stop)
            for sql, answer in json.loads((self.folder / path.name / "answers.json").read_text()):
                self.assertEqual(server.execute(sql), answer, f"{path.name}: {sql}")

    def test_a_folder_of_a_newer_version_is_refused_untouched(self):
        with tarfile.open(ARCHIVES[-1]) as archive:
            archive.extractall(self.folder)
        (self.folder / "data" / "parts" / "0000099999.part").write_text("a part that the log does not name")
        with next(self.folder.glob("data/log/log-*")).open("r+b") as segment:
            segment.seek(8)
            segment.write(b"\x7f")

        def contents():
            return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

        before = contents()
        command = [BINARY, "local", "--path", self.folder / "data", "-q", "SELECT 1"]
        self.assertRegex(subprocess.run(command, capture_output=True, text=True).stderr, "287.*version 127")
        self.assertTrue(contents() == before)
