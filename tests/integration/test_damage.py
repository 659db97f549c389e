"""A damaged part is named, harms no other table, and is never deleted unasked."""

from tests.integration.fixtures import ServerTest, flip_byte
from tools.harness import QueryError

HARMS = {
    "flipped": flip_byte,
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-100]),
    "emptied": lambda file: file.write_bytes(b""),
    "removed": lambda file: file.unlink(),
}


class DamageTest(ServerTest):
    def test_each_harm_is_named_and_stays_in_its_table(self):
        for table in [*HARMS, "sound"]:
            self.server.execute(
                f"CREATE TABLE {table} ORDER BY tuple() AS SELECT cityHash64(number) AS n FROM numbers(200000)"
            )
        self.server.stop()
        files = sorted((self.server.data / "parts").iterdir())
        for harm, file in zip(HARMS.values(), files, strict=False):
            harm(file)
        self.server.start()

        for table in HARMS:
            with self.subTest(table):
                self.server.execute(f"INSERT INTO {table} VALUES (1)")
                for sql in [f"SELECT sum(n) FROM {table}", f"OPTIMIZE TABLE {table} FINAL"]:
                    with self.assertRaisesRegex(QueryError, "Part all_1_1_0"):
                        self.server.execute(sql)
                self.assertRegex(
                    self.server.execute(f"CHECK TABLE {table}"), r"all_1_1_0\t0\tPart.*\nall_2_2_\d\t1\t\n"
                )
                self.server.execute(f"ALTER TABLE {table} DETACH PART 'all_1_1_0'")
                self.assertEqual(self.server.execute(f"SELECT sum(n) FROM {table}"), "1\n")
        self.assertEqual(self.server.execute("SELECT uniqExact(n) FROM sound"), "200000\n")
        self.server.stop()
        self.server.start()
        self.assertEqual([file.exists() for file in files[:3]], [True] * 3)

    def test_damage_after_a_part_was_read_is_found_by_a_check(self):
        self.server.execute("CREATE TABLE t ORDER BY tuple() AS SELECT cityHash64(number) AS n FROM numbers(200000)")
        check = "CHECK TABLE t SETTINGS check_query_single_value_result = 1"
        self.server.execute("SYSTEM STOP MERGES")
        self.server.execute("SELECT sum(n) FROM t")
        self.assertEqual(self.server.execute(check), "1\n")
        flip_byte(next((self.server.data / "parts").iterdir()))
        self.assertEqual(self.server.execute(check), "0\n")
