"""The engines that Stoa is timed against, embedded through their C libraries, which npm fetches on first use."""

import ctypes
import os
import platform
from pathlib import Path

from tools.harness import QueryError
from tools.npm import node_modules

CHDB_VERSION = "26.7.3-stable.1"
DUCKDB_VERSION = "1.5.6-r.1"
ARCH = "arm64" if platform.machine() == "aarch64" else "x64"


def load_library(package: str, version: str, file_name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(node_modules(package, version) / package / file_name))


class ClickHouse:
    """ClickHouse 26.7, through chDB."""

    def __init__(self, path: Path, database: str = "default") -> None:
        # The first keeps its AWS library from looking for a metadata service.
        os.environ.update(AWS_EC2_METADATA_DISABLED="true", TZ="UTC")
        self.lib = load_library(f"@chdb/lib-linux-{ARCH}-gnu", CHDB_VERSION, "libchdb.so")
        pointer, text, size = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
        self._declare("connect", ctypes.POINTER(pointer), ctypes.c_int, pointer)
        self._declare("close_conn", None, pointer)
        self._declare("query_n", pointer, pointer, text, size, text, size)
        self._declare("result_buffer", pointer, pointer)
        self._declare("result_length", size, pointer)
        self._declare("result_error", text, pointer)
        self._declare("destroy_query_result", None, pointer)
        arguments = [b"clickhouse", b"--path=" + bytes(path)]
        self.handle = self.lib.chdb_connect(len(arguments), (text * len(arguments))(*arguments))
        if not self.handle:
            raise RuntimeError(f"ClickHouse could not open {path}")
        self.execute(f"USE {database}")

    def execute(self, sql: str, drop: bool = False) -> bytes:
        query, form = sql.encode(), b"TabSeparated"
        result = self.lib.chdb_query_n(self.handle[0], query, len(query), form, len(form))
        try:
            if error := self.lib.chdb_result_error(result):
                raise QueryError(error.decode("utf-8", "replace"))
            length = self.lib.chdb_result_length(result)
            return ctypes.string_at(self.lib.chdb_result_buffer(result), length) if length and not drop else b""
        finally:
            self.lib.chdb_destroy_query_result(result)

    def load(self, table: str, file: Path) -> None:
        self.execute(f"INSERT INTO {table} FROM INFILE '{file}' FORMAT {file.suffixes[0][1:]}")

    def close(self) -> None:
        self.lib.chdb_close_conn(self.handle)

    def _declare(self, name: str, result: type | None, *arguments: type) -> None:
        function = getattr(self.lib, f"chdb_{name}")
        function.restype, function.argtypes = result, arguments


class DuckDB:
    """DuckDB 1.5. It runs statements for their time alone: a result is computed in full, then dropped."""

    def __init__(self, file: Path) -> None:
        self.lib = load_library(f"@duckdb/node-bindings-linux-{ARCH}", DUCKDB_VERSION, "libduckdb.so")
        self.lib.duckdb_result_error.restype = ctypes.c_char_p
        self.database, self.connection = ctypes.c_void_p(), ctypes.c_void_p()
        if self.lib.duckdb_open(bytes(file), ctypes.byref(self.database)):
            raise RuntimeError(f"DuckDB could not open {file}")
        self.lib.duckdb_connect(self.database, ctypes.byref(self.connection))
        self.execute("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'")

    def execute(self, sql: str) -> bytes:
        result = ctypes.create_string_buffer(64)  # room for a duckdb_result
        try:
            if self.lib.duckdb_query(self.connection, sql.encode(), result):
                raise QueryError(self.lib.duckdb_result_error(result).decode())
            return b""
        finally:
            self.lib.duckdb_destroy_result(result)

    def close(self) -> None:
        self.lib.duckdb_disconnect(ctypes.byref(self.connection))
        self.lib.duckdb_close(ctypes.byref(self.database))
