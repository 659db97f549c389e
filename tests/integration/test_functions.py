"""What system.functions and docs/functions.md say of each function is true."""

import contextlib

from tests.integration.fixtures import ServerTest
from tools.function_reference import PAGE, page, registered_functions
from tools.harness import Client


class FunctionTest(ServerTest):
    def test_every_function_has_a_description_and_an_example_that_holds(self):
        functions = registered_functions()
        self.assertEqual({function.is_aggregate for function in functions}, {False, True})
        client = self.enterContext(contextlib.closing(Client(self.server.port)))
        for function in functions:
            with self.subTest(function.name):
                self.assertTrue(function.description)
                if function.name.startswith("dict") and not function.query:
                    continue  # These need a dictionary, so the SQL files test them.
                self.assertEqual(client.execute(function.query).decode(), function.result + "\n", function.query)

    def test_reference_page_is_current(self):
        is_current = PAGE.read_text(encoding="utf-8") == page(registered_functions())
        self.assertTrue(is_current, "Run `make docs`.")
