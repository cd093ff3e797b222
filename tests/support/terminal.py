"""Runs a command on a pseudo-terminal, as someone at a keyboard would."""

import os
import pty
import re
import select
import termios

from tests.support.paddock import Paddock


class Terminal:
    def __init__(self, paddock: Paddock, *words: object, columns: int = 80) -> None:
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self._process = paddock.start(*words, env={"TERM": "xterm", "NO_COLOR": None}, **streams)
        os.close(theirs)
        self.received = b""

    def _receive(self) -> bool:
        assert select.select([self._ours], [], [], 120)[0], f"silence after:\n{self.screen()}"
        try:
            more = os.read(self._ours, 65536)
        except OSError:  # how Linux says that the other side has closed
            more = b""
        self.received += more
        return bool(more)

    def answer(self, prompt: str, line: str) -> None:
        """Types a line once the command has shown `prompt` anew."""
        seen = len(self.received)
        while len(self.received) == seen or not self.screen().endswith(prompt):
            assert self._receive(), f"it ended with:\n{self.screen()}"
        os.write(self._ours, line.encode() + b"\n")

    def finish(self) -> int:
        while self._receive():
            pass
        os.close(self._ours)
        return self._process.wait()

    def frames(self) -> list[list[str]]:
        """For each line of the screen, all that was drawn on it, without styles."""
        text = re.sub(r"\x1b\[[0-9;]*[mK]", "", self.received.decode(errors="replace"))
        return [line.split("\r") for line in text.split("\r\n")]

    def screen(self) -> str:
        return "\n".join(line[-1] for line in self.frames())
