"""Random tables, rows and queries, whose values crowd round the places where shortcuts go wrong."""

import random
from dataclasses import dataclass

LONG = "shared/by/more/bytes/than/a/zone/keeps/of/its/strings/"
WORDS = ["", " ", "a", "A", "a b", "ab", "abc", "abd", "b", "error 500", "error_5", "é", "10", "9", "%", "a\\0"]
STRINGS = [f"'{text}'" for text in [*WORDS, LONG, LONG + "a", LONG + "b error"]]
PATTERNS = ["a%", "ab%", "ab_", "%b", "%error%", "error 5%", "a\\\\%%", "", "%", LONG + "%", "% b%", "abc"]
FLOATS = ["nan", "inf", "-inf", "-0.0", "0", "0.1", "0.5", "-1.5", "1", "2.5", "127.5", "255", "16777217", "1e30"]
# Berlin's clocks go forward at the second and back at the sixth. At the last, St John's went back over midnight.
SECONDS = [1711846799, 1711846800, 1711850400, 1729987200, 1729990799, 1729990800, 1729992600, 1729994400]
SECONDS += [1704063599, 1704063600, 1704067200, 1709164800, 1162089059, 1162089060]
DAYS = ["2023-12-31", "2024-01-01", "2024-02-29", "2024-03-31", "2024-04-01", "2024-10-27", "2006-10-28"]


def integers(bits: int, signed: bool) -> list[str]:
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
    usual = [-129, -128, -2, -1, 0, 1, 2, 3, 10, 100, 127, 128, 255, 256, 65536, 2**31, 2**53 + 1]
    return [str(n) for n in [low, low + 1, *usual, high - 1, high] if low <= n <= high]


def quoted(texts: list[str]) -> list[str]:
    return [f"'{text}'" for text in texts]


@dataclass(frozen=True)
class Kind:
    type: str
    family: str
    values: list[str]
    range_ends: tuple[str, ...] = ()  # where ClickHouse and Stoa differ


KINDS = [
    *(Kind(f"{u}Int{bits}", "integer", integers(bits, not u)) for u in ("", "U") for bits in (8, 32, 64)),
    Kind("Int128", "wide", integers(64, True)),
    Kind("Bool", "other", ["true", "false"]),
    Kind("Float32", "float", FLOATS),
    Kind("Float64", "float", FLOATS),
    Kind("Decimal(9, 2)", "decimal", ["-9999999.75", "-1.5", "0", "0.25", "0.5", "1", "2.5", "255", "9999999.75"]),
    Kind("String", "string", STRINGS),
    Kind("String", "string", STRINGS, ("'ab\\xff'", "'\\xff\\xff'", "'\\xff error'")),
    Kind("LowCardinality(String)", "string", STRINGS),
    Kind("FixedString(3)", "other", quoted(["", "a", "ab", "abc", "abd", "b"])),
    Kind("Date", "day", quoted(DAYS), ("'1970-01-01'", "'2149-06-06'")),
    Kind("Date32", "day", quoted(DAYS), ("'1900-01-01'", "'1969-12-31'", "'2299-12-31'")),
    Kind("DateTime('Europe/Berlin')", "time", [str(n) for n in SECONDS], ("0", "4294967295")),
    Kind("DateTime('America/St_Johns')", "time", [str(n) for n in SECONDS[:-2]], ("1162089059", "1162089060")),
    Kind("DateTime64(3, 'Europe/Berlin')", "time", [f"{n}.{n % 2 * 5}" for n in SECONDS], ("-0.5", "5000000000.5")),
    Kind("Enum8('z' = -1, 'a' = 1, 'm' = 5)", "other", quoted(["z", "a", "m"])),
    Kind("IPv4", "other", quoted(["0.0.0.0", "9.0.0.1", "10.0.0.1", "128.0.0.0", "255.255.255.255"])),
    Kind("UUID", "other", [f"'{a}0000000-0000-0000-{b}000-000000000001'" for a in "07f" for b in "0f"]),
    Kind("Array(Int8)", "array", ["[]", "[0]", "[1]", "[1, 2]", "[-128, 127]", "[2, 1, 1]"]),
    Kind("Tuple(a Int8, b String)", "tuple", ["(0, '')", "(1, 'a')", "(1, 'b')", "(-128, 'ab')", "(127, 'a')"]),
    Kind("Map(String, Int8)", "map", ["map()", "map('a', 0)", "map('a', 1, 'b', 2)", "map('b', -1)"]),
]

# For each family, expressions of one of its values and the family of their result. Most claim to be monotonic.
NUMERIC = [
    ("-{}", None),
    ("abs({})", None),
    ("{} + 1", None),
    ("1 - {}", None),
    ("{} * -2", None),
    ("round({}, -1)", None),
]
NUMERIC += [("toFloat32({})", "float"), ("toFloat64({})", "float"), ("{} / -2", None)]
CASTS = [(f"to{name}({{}})", "integer") for name in ("Int8", "UInt8", "Int16", "UInt32", "Int64", "UInt64")]
CALENDAR = [(f"to{name}({{}})", "day") for name in ("Date", "Monday", "StartOfMonth", "StartOfYear", "Date32")]
CALENDAR += [
    (f"to{name}({{}})", "integer") for name in ("Year", "Month", "DayOfWeek", "DayOfMonth", "YYYYMM", "YYYYMMDD")
]
CALENDAR += [("{} + INTERVAL 1 MONTH", None), ("{} - INTERVAL 1 DAY", None), ("toString({})", "string")]
CALENDAR += [(f"to{name}({{}})", "integer") for name in ("ISOYear", "ISOWeek", "YearWeek", "Quarter", "DayOfYear")]
CALENDAR += [(f"toRelative{name}Num({{}})", "integer") for name in ("Day", "Week", "Month", "Hour")]
CALENDAR += [(f"to{name}({{}})", "day") for name in ("LastDayOfMonth", "StartOfWeek", "StartOfQuarter")]
CALENDAR += [("toDateTime64({}, 1, 'Europe/Berlin')", "time"), ("toUInt16({})", "integer"), ("{} + 1", None)]
CLOCK = [(f"toStartOf{name}({{}})", None) for name in ("Day", "Hour", "FifteenMinutes", "Minute")]
CLOCK += [("toHour({})", "integer"), ("toMinute({})", "integer"), ("toTimeZone({}, 'Asia/Kathmandu')", None)]
CLOCK += [("toStartOfInterval({}, INTERVAL 2 HOUR)", None), ("{} + INTERVAL 1 HOUR", None), ("toDateTime({})", None)]
CLOCK += [
    ("toDate({}, 'America/St_Johns')", "day"),
    ("toYYYYMMDDhhmmss({})", "integer"),
    ("toUnixTimestamp({})", "integer"),
]
FUNCTIONS = {
    "tuple": [("{}.a", "integer"), ("{}.2", "string")],
    "map": [("{}['a']", "integer"), ("length({})", "integer"), ("mapValues({})", "array")],
    "integer": [*NUMERIC[:-1], *CASTS, ("intDiv({}, 3)", None), ("intDiv({}, -3)", None), ("{} % 3", None)],
    "wide": [*NUMERIC[:4], *CASTS],
    "float": [*NUMERIC, ("floor({})", None), ("{} * 0", None), ("1 / {}", None)],
    "decimal": [*NUMERIC[:4], ("toFloat64({})", "float"), ("toInt64({})", "integer"), ("floor({})", None)],
    "string": [
        ("lower({})", None),
        ("substring({}, 1, 2)", None),
        ("length({})", "integer"),
        ("concat({}, 'b')", None),
    ],
    "day": [*CALENDAR, ("toDateTime({}, 'Europe/Berlin')", "time")],
    "time": [*CALENDAR, *CLOCK],
    "array": [("length({})", "integer"), ("{}[1]", "integer")],
}
FUNCTIONS["integer"] += [("toString({})", "string"), ("toFloat32({})", "float"), ("ifNull({}, 1)", None)]
FUNCTIONS["decimal"] += [("toDecimal64({}, 1)", None), ("toInt32({})", "integer")]
UNLIKE = ("Date32", "Tuple(a Int8, b String)")  # beside a time, and in an outer join, they are not as in ClickHouse
COMPOSITES = ("array", "tuple", "map")

NUMBERS = [*integers(64, True), *integers(64, False), *FLOATS, "2024", "202403", "20241027", "27"]
TIMES = [f"toDateTime({n}, 'Europe/Berlin')" for n in SECONDS] + [f"toDate('{day}')" for day in DAYS]
CONSTANTS = {
    "integer": NUMBERS,
    "wide": NUMBERS,
    "float": NUMBERS,
    "decimal": ["-2", "0", "1", "255", "toDecimal32(0.5, 1)", "toDecimal64(0.251, 3)", "toDecimal64(2.5, 2)"],
    "array": ["[]", "[1]"],
    "string": STRINGS + quoted(DAYS),
    "day": quoted(DAYS) + TIMES,
    "time": [*TIMES, *(f"toDateTime64({n}.25, 2, 'UTC')" for n in SECONDS[:6]), "'2024-03-31 03:00:00'"],
}
COMPARISONS = ["=", "=", "!=", "<", "<=", ">", ">="]


@dataclass
class Term:
    sql: str
    family: str
    constants: list[str]  # to compare it with
    own_values: list[str] | None = None  # of its own type, for IN


class RandomTable:
    """With `tame`, it leaves out results that overflow, and what else docs/compatibility.md lists as different."""

    def __init__(self, name: str, seed: int, tame: bool = False) -> None:
        self.name, self.random, self.tame = name, random.Random(seed), tame
        self.types, self.values, self.columns = {}, {}, []
        for i, kind in enumerate(
            self.random.choices([kind for kind in KINDS if not (tame and kind.type in UNLIKE)], k=5)
        ):
            values = [*kind.values, *(() if tame else kind.range_ends)]
            values = self.random.sample(values, self.random.randint(2, len(values)))
            is_nullable = kind.family not in COMPOSITES and "Low" not in kind.type and self.chance(0.3)
            self.types[f"c{i}"] = f"Nullable({kind.type})" if is_nullable else kind.type
            self.values[f"c{i}"] = values + ["NULL"] * is_nullable
            own = [f"CAST({value} AS {kind.type})" for value in values] if kind.family == "time" else values
            self.columns.append(Term(f"c{i}", kind.family, CONSTANTS.get(kind.family, []) + own * 3, own))
        self.favourites = [self.new_term() for _ in range(4)]
        self.rows = 0

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def new_term(self) -> Term:
        term = self.random.choice(self.columns)
        while term.family in FUNCTIONS and self.chance(0.4):
            pattern, family = self.random.choice(FUNCTIONS[term.family])
            if self.tame and term.family in ("integer", "wide") and pattern.startswith(("round", "intDiv")):
                continue
            if self.tame and pattern.startswith("toDate32"):
                continue
            family = family or term.family
            constants = CONSTANTS[family] + (term.constants if family == term.family else [])
            term = Term(f"({pattern.format(term.sql)})", family, constants)
        return term

    def term(self) -> Term:
        """Often one that a key or an index has."""
        return self.random.choice(self.favourites) if self.chance(0.6) else self.new_term()

    def create(self) -> str:
        pick = self.random.choice
        elements = ["id UInt32", *(f"{name} {type_}" for name, type_ in self.types.items())]
        for i in range(self.random.randint(0, 3)):
            term = self.term()
            types = ["minmax", "set(3)"] * (term.family not in COMPOSITES)
            types += ["bloom_filter"] * (term.family in ("integer", "array"))
            types += ["bloom_filter", "tokenbf_v1(64, 2, 0)", "ngrambf_v1(2, 64, 2, 0)"] * (term.family == "string")
            if types:
                elements.append(f"INDEX i{i} {term.sql} TYPE {pick(types)} GRANULARITY {pick([1, 2])}")
        if self.chance(0.2):
            elements.append(f"PROJECTION sorted (SELECT * ORDER BY {pick(self.columns).sql})")
        if self.chance(0.2):
            elements.append(f"PROJECTION sums (SELECT {self.favourites[0].sql} AS k, count(), sum(id) GROUP BY k)")
        key = ", ".join(dict.fromkeys(term.sql for term in self.favourites[: self.random.randint(0, 3)]))
        last = self.favourites[-1]
        partition = f"PARTITION BY {last.sql}" if last.family not in ("float", *COMPOSITES) and self.chance(0.3) else ""
        settings = f"index_granularity = {pick([1, 3, 8, 64, 8192])}, allow_nullable_key = 1"
        return f"CREATE TABLE {self.name} ({', '.join(elements)}) {partition} ORDER BY ({key}) SETTINGS {settings}"

    def create_plain(self) -> str:
        columns = ", ".join(f"{name} {type_}" for name, type_ in self.types.items())
        return f"CREATE TABLE {self.name} (id UInt32, {columns}) ENGINE = Memory"

    def insert(self) -> str:
        """Each column has runs of some length, so that some granules hold few values."""
        count = self.random.choice([1, 7, 60, 60, 300, 300, 5000])
        columns = ["number"]
        for name, values in self.values.items():
            some = self.random.sample(values, self.random.randint(1, len(values)))
            array = ", ".join(f"CAST({value} AS {self.types[name]})" for value in some)
            run = f"intDiv(number, {self.random.choice([1, 1, 5, 40, 3000])}) + {self.random.randrange(1000)}"
            columns.append(f"[{array}][intHash32({run}) % {len(some)} + 1]")
        self.rows += count
        return f"INSERT INTO {self.name} SELECT {', '.join(columns)} FROM numbers({self.rows - count}, {count})"

    def simple_condition(self) -> str:
        pick, term = self.random.choice, self.term()
        x, a, b = term.sql, pick(term.constants), pick(term.constants)
        forms = [f"{x} {pick(COMPARISONS)} {a}"] * 4 + [f"{a} {pick(COMPARISONS)} {x}", f"{x} BETWEEN {a} AND {b}"]
        forms += [f"{x} IS {pick(['', 'NOT '])}NULL", f"id {pick(COMPARISONS)} {self.random.randint(0, self.rows)}"]
        if listed := term.own_values or (term.family in ("integer", "string") and term.constants):
            members = ", ".join(self.random.choices([*listed, "NULL"], k=self.random.randint(2, 4)))
            forms += [f"{x} IN ({members})", f"{x} NOT IN ({members})"] * (term.family not in COMPOSITES)
        forms.append(
            f"{x} {pick(['IN', 'NOT IN'])} (SELECT {x} FROM {self.name} WHERE id % 97 = {self.random.randrange(9)})"
        )
        if term.family == "string":
            pattern = pick(PATTERNS if self.tame else [*PATTERNS, "ab\\xff%"])
            forms += [f"{x} {pick(['LIKE', 'LIKE', 'NOT LIKE', 'ILIKE'])} '{pattern}'"] * 4
            forms += [f"{pick(['startsWith', 'endsWith'])}({x}, {a})", f"empty({x})", f"match({x}, '^ab?c')"]
            forms += [f"hasToken({x}, '{pick(['error', 'b', '500', 'abc'])}')", f"multiSearchAny({x}, ['rro', 'bd'])"]
        if term.family == "array":
            forms += [
                f"has({x}, {pick(integers(8, True))})",
                f"hasAny({x}, [2, 127])",
                f"hasAll({x}, {pick(['[1, 2]', '[]'])})",
            ]
        if term.family == "integer":
            forms.append(f"{x} != 0 AND intDiv(100, {x}) < 50")
            forms += [
                f"({x}, id) {pick(COMPARISONS)} ({a}, {self.rows // 2})",
                f"ifNull({x}, 0) {pick(COMPARISONS)} {a}",
            ]
        return pick(forms)

    def condition(self, depth: int = 2) -> str:
        if depth == 0 or self.chance(0.4):
            return self.simple_condition()
        first, second = self.condition(depth - 1), self.condition(depth - 1)
        return self.random.choice([f"NOT ({first})", f"({first}) AND ({second})", f"({first}) OR ({second})"])

    def where(self) -> str:
        return f"WHERE {self.condition()}" if self.chance(0.8) else ""

    def aggregate(self) -> str:
        forms = ["sum(id)", "min({})", "max({})", "count({})", "uniqExact({})", "argMax(toString({}), id)"]
        return self.random.choice(forms).format(self.term().sql)

    def few_rows(self) -> str:
        return f"(SELECT * FROM {self.name} WHERE id % 53 < 2 AND id < 999)"

    def join(self) -> str:
        pick, key, where = self.random.choice, self.random.choice(self.columns).sql, self.where()
        kind = pick(["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
        on = [f"l.{key} = r.k", f"l.{key} = r.k AND ({self.condition(0)})"]
        on += ["l.id % 9 = toInt8(r.n % 300)", "l.id % 7 = r.n % 7 AND l.id < r.n"]
        pairs = f"{self.name} AS l {kind} JOIN (SELECT id AS n, {key} AS k FROM {self.few_rows()}) AS r ON {pick(on)}"
        # Which of its matches a semi join shows is not determined.
        n = "l.id" if "SEMI" in kind else "r.n"
        mixed = f"{n} {pick(['> 100', '= 0', 'IS NULL', '< l.id'])} {pick(['AND', 'OR'])} ({self.condition(1)})"
        forms = [
            f"SELECT count(), sum(l.id), sum({n}) FROM {pairs} {where}",
            f"SELECT count(), sum(l.id) FROM {pairs} WHERE {mixed}",
            f"SELECT count(), sum(id), {self.aggregate()} FROM {pairs} {where} GROUP BY {n} % 3 ORDER BY {n} % 3",
            f"SELECT count(), sum(l.id) FROM {pairs} JOIN numbers(50) AS m ON m.number = l.id % 60 {where}",
        ]
        return f"{pick(forms)} SETTINGS join_use_nulls = {pick([0, 1])}"

    def query(self) -> str:
        """Its rows and their order are determined."""
        if self.chance(0.25):
            return self.join()
        pick, t, where = self.random.choice, self.name, self.where()
        x, y, key = self.term().sql, self.term().sql, pick(self.columns).sql
        order = pick(["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])
        limit = f"LIMIT {pick([1, 3, 20, 500])} OFFSET {pick([0, 0, 2])}"
        groups = f"(SELECT c0, c1, c2, c3, c4, id % 5 AS id, count() AS n FROM {t} GROUP BY ALL)"
        return pick(
            [
                f"SELECT id, {x} FROM {t} {where} ORDER BY {x}{order}, id {limit}",
                f"SELECT id FROM {t} {where} ORDER BY {x}{order}, {y}, id DESC {limit}",
                f"SELECT count(), {self.aggregate()} FROM {t} {where}",
                f"SELECT {x} AS k, count(), {self.aggregate()} FROM {t} {where} GROUP BY k ORDER BY min(id)",
                f"SELECT count(), sum(id) FROM {t} {where} GROUP BY {x}, {y} ORDER BY ALL {limit}",
                f"SELECT count() FROM (SELECT DISTINCT {x} AS a, {y} AS b FROM {t} {where})",
                f"SELECT count() FROM (SELECT {key}, count() FROM {t} GROUP BY {key}) WHERE {key} IS NOT NULL",
                f"SELECT count(), sum(n) FROM {groups} {where}",
                f"SELECT count(), sum(n) FROM (SELECT *, count() OVER (PARTITION BY {key}) AS n FROM {t}) {where}",
                f"SELECT count(), sum(id) FROM (SELECT * FROM {t} ORDER BY id LIMIT 3 BY {key} LIMIT 20) {where}",
                f"SELECT count(), sum(id) FROM (SELECT * FROM {t} UNION ALL SELECT * FROM {self.few_rows()}) {where}",
            ]
        )
