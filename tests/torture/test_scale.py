"""Ten times the benchmark's rows, and ten thousand parts. The times are printed, not judged."""

import re
import time
from pathlib import Path

from tests.integration.fixtures import ServerTest

COLUMNS = "site UInt32, at DateTime, user UInt64, page String, status UInt16, ms Float32"
ROWS = """SELECT intHash32(number) % 1000, 1700000000 + intDiv(number, 50), intHash64(intHash32(number + 1) % 3000000),
    concat('/page/', toString(intHash32(number + 2) % 200000)), 200 + intHash32(number + 3) % 3,
    intHash32(number + 4) % 9999 / 10 FROM numbers({})"""


class ScaleTest(ServerTest):
    def test_a_hundred_million_rows_load_and_merge(self):
        for rows in (10_000_000, 100_000_000):
            self.server.execute(f"CREATE OR REPLACE TABLE t ({COLUMNS}) ORDER BY (site, at)")
            start = time.monotonic()
            self.server.execute(f"INSERT INTO t {ROWS.format(rows)}")
            loaded = time.monotonic()
            self.server.execute("OPTIMIZE TABLE t FINAL")
            load, merge = (seconds * 1e9 / rows for seconds in (loaded - start, time.monotonic() - loaded))
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.server.process.pid}/status").read_text())[1]
            print(f"{rows} rows: {load:.0f} ns a row to load, {merge:.0f} to merge; peak {int(peak) // 1000} MB")
            self.assertEqual(self.server.execute("SELECT count(), uniqExact(site) FROM t"), f"{rows}\t1000\n")

    def test_ten_thousand_parts_come_back(self):
        self.server.execute("CREATE TABLE t (n UInt64) PARTITION BY n % 10000 ORDER BY n")
        self.server.execute("INSERT INTO t SELECT * FROM numbers(1000000) SETTINGS max_partitions_per_insert_block = 0")
        self.server.execute("OPTIMIZE TABLE t FINAL")
        self.assertEqual(len(list((self.server.data / "parts").iterdir())), 10_000)
        self.server.kill()
        start = time.monotonic()
        self.server.start()
        self.assertEqual(self.server.execute("SELECT count(), sum(n) FROM t"), "1000000\t499999500000\n")
        print(f"A restart and a scan of 10,000 parts take {time.monotonic() - start:.2f} s")
