"""JSON in the Native format: each form is read back, and a damaged block gives an error."""

import contextlib
import random

from tests.integration.fixtures import ServerTest
from tools.harness import Client, QueryError

OBJECTS = """arrayJoin(['{"z":1,"b":{"c":[{"d":1},{"e":"x"}]},"t":5}', '{"z":"q","y":[1,null]}', '{}', '{"z":2}'])"""
TYPES = ["JSON", "JSON(t UInt8, u LowCardinality(String))", "JSON(max_dynamic_paths=1, max_dynamic_types=1)"]
FORMS = {
    0: {},
    1: {"output_format_native_write_json_as_string": "1"},
    3: {"output_format_native_use_flattened_dynamic_and_json_serialization": "1"},
}


class NativeJsonTest(ServerTest):
    def native(self, query: str, form: int) -> bytes:
        with contextlib.closing(Client(self.server.port, **FORMS[form])) as client:
            return client.execute(f"{query} FORMAT Native")

    def read(self, data: bytes) -> str:
        return self.server.execute(f"SELECT * FROM format(Native, unhex('{data.hex()}')) FORMAT CSV")

    def test_each_form_is_read_back(self):
        for form in FORMS:
            self.assertIn(b"JSON" + form.to_bytes(8, "little"), self.native("SELECT '{}'::JSON AS j", form))
            for kind in TYPES:
                query = f"SELECT {OBJECTS}::{kind} AS j, [j, j] AS a, if(j.z::String = 'q', NULL, j) AS n"
                with self.subTest(form=form, kind=kind):
                    self.assertEqual(self.read(self.native(query, form)), self.server.execute(f"{query} FORMAT CSV"))

    def test_the_form_holds_in_a_revision_of_the_protocol(self):
        for form, settings in FORMS.items():
            with contextlib.closing(Client(self.server.port, client_protocol_version="54405", **settings)) as client:
                self.assertIn(b"JSON" + form.to_bytes(8, "little"), client.execute("SELECT '{}'::JSON FORMAT Native"))

    def test_damage_is_an_error_or_other_values(self):
        dice = random.Random(1)
        for form in FORMS:
            for kind in TYPES:
                data = self.native(f"SELECT {OBJECTS}::{kind} AS j", form)
                self.assertRaises(QueryError, self.read, data[: dice.randrange(1, len(data))])
                for _ in range(60):
                    damaged = bytearray(data)
                    damaged[dice.randrange(len(data))] = dice.choice([0, 1, 2, 3, 255, dice.randrange(256)])
                    with contextlib.suppress(UnicodeDecodeError):
                        try:
                            self.read(damaged)
                        except QueryError as error:
                            self.assertNotIn("LOGICAL_ERROR", str(error), damaged.hex())
