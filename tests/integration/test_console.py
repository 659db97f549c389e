"""The web console in headless Chromium. With STOA_SCREENSHOTS set to a folder, each test leaves its last view there."""

import contextlib
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.integration.browser import Browser
from tests.integration.fixtures import ENDLESS_QUERY, ServerTest, eventually
from tools.harness import HOST

CONTROL_ENTER = "\ue009\ue007"
MARKUP = "<img src=x onerror=document.title=1>"


class ConsoleTest(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.downloads = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = cls.enterClassContext(contextlib.closing(Browser(cls.downloads)))

    def setUp(self):
        super().setUp()
        self.server.execute("CREATE TABLE visits (at DateTime('UTC'), page String, ms UInt32) ORDER BY at")
        self.server.execute(
            """INSERT INTO visits SELECT 1767225600 + number * 4, concat('/page/', toString(number % 7)),
               120 + 60 * sin(number / 3438) + number / 9000 + cityHash64(number) % 40 FROM numbers(1000000)"""
        )
        self.browser.call("/url", url=f"http://{HOST}:{self.server.port}/play")

    def tearDown(self):
        if folder := os.environ.get("STOA_SCREENSHOTS"):
            Path(folder, f"{self._testMethodName}.png").write_bytes(self.browser.screenshot())
        self.browser.call("/url", url="about:blank")
        self.assertEqual(self.browser.script_errors(), [])

    def wait_for(self, selector: str, text: str):
        if not eventually(lambda: text in self.browser.text(selector)):
            self.assertIn(text, self.browser.text(selector))

    def start(self, sql: str):
        self.browser.type("#sql", sql + CONTROL_ENTER)

    def run_sql(self, sql: str):
        self.start(sql)
        self.assertTrue(eventually(lambda: self.browser.count("#run:enabled") == 1))

    def test_grid_holds_only_the_rows_in_view(self):
        self.run_sql("SELECT *, 18446744073709551615 AS big, NULL AS none FROM visits ORDER BY at LIMIT 100000")
        self.wait_for("#status", "100,000 rows")
        self.assertIn("18446744073709551615\nNULL", self.browser.text("#grid"))
        self.browser.evaluate("document.getElementById('grid').scrollTo(0, 1e9)")
        self.wait_for("#grid", "100000\n2026-01-05 15:06:36")
        self.assertLess(self.browser.count("#grid .row"), 200)

    def test_names_values_and_errors_stay_text(self):
        self.run_sql(f"CREATE TABLE `{MARKUP}` ORDER BY () AS SELECT '{MARKUP}' AS `{MARKUP}`, 1 AS n")
        self.wait_for("#schema", MARKUP)
        self.run_sql(f"SELECT * FROM `{MARKUP}`")
        self.assertEqual(self.browser.text("#grid").count(MARKUP), 2)
        self.browser.click("[aria-controls=chart]")
        self.assertEqual(self.browser.count("#chart rect"), 1)
        self.run_sql(f"SELECT throwIf(1, '{MARKUP}')")
        self.wait_for("#error", MARKUP)
        self.assertEqual(self.browser.count("img"), 0)

    def test_download_has_no_formula(self):
        self.run_sql("""SELECT '=1+1' AS `@a`, -5 AS n, '-5' AS s, 'a"b,c' AS t, NULL AS u""")
        self.browser.click("#download")
        file = self.downloads / "result.csv"
        self.assertTrue(eventually(file.exists))
        self.assertEqual(file.read_text("utf-8-sig"), """"'@a","n","s","t","u"\n"'=1+1",-5,"'-5","a""b,c",\n""")

    def test_session_formats_and_late_errors(self):
        self.run_sql("USE system")
        self.run_sql("SELECT currentDatabase() AS here FORMAT Vertical")
        self.wait_for("#grid", "here: system")
        self.run_sql("SELECT number, throwIf(number = 400000, 'late') FROM numbers(450000) SETTINGS max_threads = 1")
        self.wait_for("#error", "Code: 395")

    def test_a_user_who_may_only_read_logs_in(self):
        self.server.execute("CREATE USER `zoë` IDENTIFIED BY 'pässword' SETTINGS readonly = 1")
        self.server.execute("GRANT SELECT ON visits TO `zoë`")
        self.browser.type("#user", "zoë")
        self.browser.type("#password", "wrong\n")
        self.wait_for("#schema", "Authentication failed")
        self.browser.type("#password", "pässword\n")
        self.wait_for("#schema", "visits")
        self.run_sql("SELECT currentUser(), count(), toDecimal128('0.12345678901234567891', 20), 1 / 0 FROM visits")
        self.wait_for("#grid", "zoë\n1000000\n0.12345678901234567891\ninf")

    def test_progress_and_cancel(self):
        self.start(ENDLESS_QUERY)
        self.wait_for("#status", "rows read in")
        self.browser.click("#cancel")
        self.wait_for("#error", "Code: 394")

    def test_chart_over_time(self):
        self.wait_for("#schema", "visits")
        self.browser.click("#schema details details summary .faint")
        self.wait_for("#schema", "UInt32")
        self.run_sql(
            "SELECT toStartOfHour(at) AS hour, avg(ms) AS mean, quantile(0.99)(ms) AS p99\n"
            "FROM visits\nWHERE at < '2026-01-12'\nGROUP BY hour\nORDER BY hour"
        )
        self.browser.click("[aria-controls=chart]")
        points = self.browser.evaluate("[...document.querySelectorAll('polyline')].map((line) => line.points.length)")
        self.assertEqual(points, [11 * 24, 11 * 24])

    def test_granules_read_and_skipped(self):
        self.run_sql("SELECT count() FROM visits WHERE at < '2026-01-02' AND page = '/page/1'")
        self.browser.click("[aria-controls=granules]")
        self.wait_for("#granules", "default.visits: 3 of 123 granules")
        self.assertEqual((self.browser.count(".cells .c0"), self.browser.count(".cells .skip0")), (3, 120))

    def test_live_page_shows_and_cancels_a_statement(self):
        with ThreadPoolExecutor() as pool:
            endless = pool.submit(self.server.execute, ENDLESS_QUERY + " SETTINGS max_execution_time = 100")
            self.browser.click("[aria-controls=live]")
            self.wait_for("#live", ENDLESS_QUERY)
            self.assertIn("1,000,000 rows since the start", self.browser.text("#live"))
            self.assertIn("default.visits", self.browser.text("#live"))
            self.browser.evaluate("document.querySelector('#live button').click()")
            self.assertIn("Code: 394", str(endless.exception()))
