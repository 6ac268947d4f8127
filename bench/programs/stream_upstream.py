"""Streams a fixed answer: the first event at once, and the rest later.

Takes a file of events, and a file to write its URL to. Under /paced the rest follows after a
pause, so that a proxy that waited for it would show, and under /slow after a second. Under /held
it follows on /release, which answers with the number of streams that were waiting.
"""

import asyncio
import re
import sys
from contextlib import closing, suppress
from pathlib import Path

PAUSE = 0.003
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


class Upstream:
    def __init__(self, events: bytes) -> None:
        first, gap, rest = events.partition(b"\n\n")
        self.opening = HEAD + chunk(first + gap)
        self.ending = chunk(rest) + chunk(b"")
        self.held: list[asyncio.StreamReader] = []
        self.released = asyncio.Event()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while not reader.at_eof():
                await self.answer(reader, writer)

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", head)
        await reader.readexactly(int(length[1]) if length else 0)
        if head.startswith(b"GET /release"):
            count = sum(not stream.at_eof() for stream in self.held)
            writer.write(HEAD + chunk(b"%d" % count) + chunk(b""))
            self.released.set()
            return
        writer.write(self.opening)
        if head.startswith(b"POST /held"):
            self.held.append(reader)
            await self.released.wait()
        else:
            await asyncio.sleep(1 if head.startswith(b"POST /slow") else PAUSE)
        writer.write(self.ending)


async def main(events_file: str, url_file: str) -> None:
    upstream = Upstream(Path(events_file).read_bytes())
    server = await asyncio.start_server(upstream.serve, "127.0.0.1", 0, backlog=4096)
    Path(url_file).write_text(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
