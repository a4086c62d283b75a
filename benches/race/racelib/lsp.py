"""An editor's end of the Language Server Protocol, with one open document."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .shell import Command, RaceError, tool

Json = dict[str, Any]


class Editor:
    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self.pid, self._input, self._output = server.pid, server.stdin, server.stdout
        self.uri = ""
        self.cursor = (0, 0)
        self._count = 0
        self._version = 0
        self._diagnostics: Json = {}

    def open(self, path: Path, language: str) -> None:
        self.uri = path.as_uri()
        self._version += 1
        document = {"uri": self.uri, "languageId": language, "version": self._version, "text": path.read_text()}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def type(self, text: str, wants_diagnostics: bool = True) -> None:
        """Insert at the cursor. Without `wants_diagnostics`, the edit goes out in one write with the next request."""
        line, column = self.cursor
        self.replace_from(self.cursor, text, wants_diagnostics)
        self.cursor = (line + text.count("\n"), len(text.rsplit("\n")[-1]) + (0 if "\n" in text else column))

    def replace_from(self, start: tuple[int, int], text: str, wants_diagnostics: bool = True) -> None:
        self._version += 1
        change = {"range": {"start": _position(start), "end": _position(self.cursor)}, "text": text}
        document = {"uri": self.uri, "version": self._version}
        # An extension of clangd: true skips its delay before a check, and false the check itself.
        edit = {"textDocument": document, "contentChanges": [change], "wantDiagnostics": wants_diagnostics}
        self._send({"method": "textDocument/didChange", "params": edit}, flushes=wants_diagnostics)
        self.cursor = start

    def diagnostics(self) -> list[Json]:
        """Wait for those of the current text."""
        if not self._has_current_diagnostics():
            self._receive(lambda _: self._has_current_diagnostics())
        return list(self._diagnostics["diagnostics"])

    def _has_current_diagnostics(self) -> bool:
        return self._diagnostics.get("version") == self._version

    def ask_here(self, method: str) -> Any:
        return self.ask(method, {"textDocument": {"uri": self.uri}, "position": _position(self.cursor)})

    def ask(self, method: str, params: Json) -> Any:
        self._count += 1
        self._send({"id": self._count, "method": method, "params": params})
        response = self._receive(lambda message: message.get("id") == self._count and "method" not in message)
        if "error" in response:
            raise RaceError(f"{method}: {response['error']}")
        return response["result"]

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def _send(self, message: Json, flushes: bool = True) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self._input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        if flushes:
            self._input.flush()

    def _receive(self, is_awaited: Callable[[Json], bool]) -> Json:
        while header := self._output.readline():
            self._output.readline()
            message: Json = json.loads(self._output.read(int(header.split(b":")[1])))
            if message.get("method") == "textDocument/publishDiagnostics" and message["params"]["uri"] == self.uri:
                self._diagnostics = message["params"]
            if is_awaited(message):
                return message
        raise RaceError("the language server has ended")


@contextmanager
def editing(command: Command, folder: Path) -> Iterator[Editor]:
    tool(str(command[0]))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            editor = Editor(server)
            editor.ask("initialize", {"processId": None, "rootUri": folder.as_uri(), "capabilities": {}})
            editor.notify("initialized", {})
            yield editor
        finally:
            server.kill()


def _position(place: tuple[int, int]) -> Json:
    return {"line": place[0], "character": place[1]}
