"""Headless Chromium, driven through the WebDriver protocol. It can reach loopback only."""

import base64
import contextlib
import http.client
import json
import os
import subprocess
from pathlib import Path

from tests.integration.fixtures import eventually
from tools.harness import HOST, free_port


class Browser:
    def __init__(self, downloads: Path) -> None:
        self.port, self.session = free_port(), ""
        self.driver = subprocess.Popen(["chromedriver", f"--port={self.port}", "--silent"])
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
            "--window-size=1200,780",
        ]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium does not start as root with its sandbox.
        options = {"args": flags, "prefs": {"download.default_directory": str(downloads)}}
        wishes = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
        try:
            assert eventually(self.is_ready)
            self.session = "/" + self.call("", capabilities={"alwaysMatch": wishes})["sessionId"]
        except BaseException:
            self.driver.terminate()
            raise

    def is_ready(self) -> bool:
        with contextlib.suppress(ConnectionError):
            return self.request("GET", "/status")["ready"]
        return False

    def request(self, method: str, path: str, body: dict | None = None):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=120)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def call(self, path: str, **body):
        return self.request("POST", f"/session{self.session}{path}", body)

    def evaluate(self, expression: str, *arguments):
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def element(self, selector: str) -> str:
        [found] = self.call("/element", using="css selector", value=selector).values()
        return f"/element/{found}"

    def click(self, selector: str) -> None:
        self.call(f"{self.element(selector)}/click")

    def type(self, selector: str, text: str) -> None:
        self.call(f"{self.element(selector)}/clear")
        self.call(f"{self.element(selector)}/value", text=text)

    def text(self, selector: str) -> str:
        return self.evaluate("document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def count(self, selector: str) -> int:
        return self.evaluate("document.querySelectorAll(arguments[0]).length", selector)

    def script_errors(self) -> list[str]:
        return [entry["message"] for entry in self.call("/se/log", type="browser") if entry["source"] != "network"]

    def screenshot(self) -> bytes:
        return base64.b64decode(self.request("GET", f"/session{self.session}/screenshot"))

    def close(self) -> None:
        try:
            self.request("DELETE", f"/session{self.session}")
        finally:
            self.driver.terminate()
            self.driver.wait()
