"""An OpenAI-compatible server whose streams stay open for as long as a benchmark wants."""

import asyncio
import json
import re


def event(text: str, finish_reason: str | None) -> bytes:
    choice = {"index": 0, "text": text, "delta": {"content": text}, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


class HeldEndpoint:
    """Each reply sends its first words at once, and the rest when `may_finish` is set."""

    async def __aenter__(self) -> "HeldEndpoint":
        self.may_finish = asyncio.Event()
        self.may_finish.set()
        self._server = await asyncio.start_server(self._answer, "127.0.0.1", 0, backlog=2048)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"), re.I)
        await reader.readexactly(int(length[1]) if length else 0)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
        writer.write(b"Connection: close\r\n\r\n" + event("One moment,", None))
        await self.may_finish.wait()
        writer.write(event(" please.", "stop") + b"data: [DONE]\n\n")
        writer.close()
