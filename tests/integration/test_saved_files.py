"""A table gives the same rows however a person or a spreadsheet has saved it, or an error that names the cause."""

import csv
import datetime
import gzip
import io
import json
import random
from decimal import Decimal

from tests.integration.fixtures import ServerTest
from tools.harness import QueryError

STRUCTURE = "id UInt32, name String, price Decimal(9, 2), day Date"
COLUMNS = ["id", "name", "price", "day"]
NAMES = ["Ann", "Zoë Öz", "O'Neil", "Smith, J.", "a;b", 'the "best"']
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%Y-%m-%dT00:00:00"]


def random_rows(dice: random.Random) -> list[dict]:
    first_day = datetime.date(2024, 1, 1)
    values = [
        (n, dice.choice(NAMES), Decimal(dice.randrange(10**5)).scaleb(-2), first_day + datetime.timedelta(days))
        for n, days in enumerate(dice.choices(range(900), k=dice.randrange(1, 30)))
    ]
    return [dict(zip(COLUMNS, row, strict=True)) for row in values]


def saved(rows: list[dict], dice: random.Random) -> tuple[str, bytes]:
    """A format and the rows in it, with a random choice of habits."""
    kind = dice.choice(["CSV", "CSVWithNames", "TSV", "TSVWithNames", "JSONEachRow"])
    separator = dice.choice(",;\t") if "CSV" in kind else "\t"
    point = dice.choice(".,") if separator != "," and kind != "JSONEachRow" else "."
    date = dice.choice(DATES)
    order = dice.sample(COLUMNS, len(COLUMNS))
    header = [dice.choice([str.lower, str.upper, str.title])(name) for name in order]
    spelled = [row | {"price": str(row["price"]).replace(".", point), "day": row["day"].strftime(date)} for row in rows]
    table = [[row[name] for name in order] for row in spelled]
    if kind == "JSONEachRow":
        lines = [json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=dice.random() < 0.5) for row in table]
    else:
        titles = dice.choice([[], [["Sales report"]], [["Sales report", "", "", ""], ["", "", "", ""]]])
        if dice.random() < 0.5:
            table.insert(dice.randrange(len(table) + 1), [""] * len(order))
        text = io.StringIO()
        quoting = {"quoting": dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
        if "TSV" in kind:
            quoting = {"quoting": csv.QUOTE_NONE, "quotechar": None}
        csv.writer(text, delimiter=separator, **quoting).writerows([*titles, header, *table])
        lines = text.getvalue().replace(separator.join(['""'] * 4), separator * 3).splitlines()
    for _ in range(dice.randrange(3)):
        lines.insert(dice.randrange(len(lines) + 1), "")
    end = dice.choice(["\n", "\r\n"])
    return kind, (end.join(lines) + dice.choice(["", end])).encode(dice.choice(["utf-8", "utf-8-sig"]))


class SavedFilesTest(ServerTest):
    def read(self, kind: str, data: bytes) -> str:
        return self.server.execute(f"SELECT * FROM format({kind}, '{STRUCTURE}', unhex('{data.hex()}')) FORMAT TSVRaw")

    def test_habits_change_nothing(self):
        for seed in range(300):
            dice = random.Random(seed)
            rows = random_rows(dice)
            kind, data = saved(rows, dice)
            expected = [f"{row['id']}\t{row['name']}\t{row['price'].normalize():f}\t{row['day']}" for row in rows]
            with self.subTest(seed=seed, kind=kind, data=data[:200]):
                self.assertEqual(self.read(kind, data).splitlines(), expected)

    def test_a_setting_says_whether_the_day_comes_first(self):
        for form, day in [("best_effort", "2024-02-01"), ("best_effort_us", "2024-01-02")]:
            sql = f"SELECT * FROM format(CSV, 'd Date', '01.02.2024') SETTINGS date_time_input_format = '{form}'"
            self.assertEqual(self.server.execute(sql), f"{day}\n")

    def test_what_cannot_be_read_names_its_cause(self):
        table = "id,name,price,day\n1,Ann,1.5,2024-02-01\n"
        for kind, data, cause in (
            ("CSVWithNames", table.encode("utf-16"), "UTF-16"),
            ("CSVWithNames", table.encode("utf-16-le"), "UTF-16"),
            ("JSONEachRow", '{"id":1}'.encode("utf-16-be"), "UTF-16"),
            ("CSVWithNames", table.replace("2024-02-01", "01/02/2024").encode(), "either way round"),
            ("CSVWithNames", gzip.compress(table.encode()), "compressed with gzip"),
            ("CSV", b"1;Ann;2.500;2024-02-01\n2;Bo;12,5;2024-02-01\n", "may part thousands"),
            ("CSVWithNames", table.replace("id,name,price,day", "a,b,c,d").encode(), "No name in the header"),
        ):
            with self.subTest(data=data), self.assertRaisesRegex(QueryError, cause):
                self.read(kind, data)
