"""A bounded load on a loopback port. Any reply other than 200 ends the run."""

import asyncio
import itertools
import random
import time
from collections.abc import Sequence

import httptools

CONNECTIONS = 16


def http_request(path: str, body: bytes, headers: dict[str, str]) -> bytes:
    lines = {"Host": "127.0.0.1", "Content-Type": "application/json", "Content-Length": len(body), **headers}
    return (
        f"POST {path} HTTP/1.1\r\n{''.join(f'{n}: {v}{chr(13)}{chr(10)}' for n, v in lines.items())}\r\n".encode()
        + body
    )


class Connection(asyncio.Protocol):
    @classmethod
    async def open(cls, port: int) -> "Connection":
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport):
        self.transport, self.parser, self.reply = transport, httptools.HttpResponseParser(self), None

    def connection_lost(self, error):
        if self.reply and not self.reply.done():
            self.reply.set_exception(ConnectionError("The server closed the connection."))

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, part):
        self.parts.append(part)

    def on_message_complete(self):
        self.reply.set_result(self.parser.get_status_code())

    async def seconds_for(self, request: bytes) -> float:
        self.parts, self.reply = [], asyncio.get_running_loop().create_future()
        started = time.perf_counter()
        self.transport.write(request)
        if (status := await self.reply) != 200:
            raise RuntimeError(f"{request[:60]!r} got {status}: {b''.join(self.parts)[:500]!r}")
        return time.perf_counter() - started


async def flat_out(port: int, requests: Sequence[bytes], seconds: float, connections: int = CONNECTIONS) -> list[float]:
    """Each connection sends its next request as soon as it has a reply. Returns every latency."""
    upcoming, latencies, end = itertools.cycle(requests), [], time.perf_counter() + seconds

    async def keep_sending():
        connection = await Connection.open(port)
        while time.perf_counter() < end:
            latencies.append(await connection.seconds_for(next(upcoming)))
        connection.transport.close()

    await asyncio.wait_for(asyncio.gather(*(keep_sending() for _ in range(connections))), seconds + 120)
    return latencies


async def at_rate(port: int, requests: Sequence[bytes], seconds: float, per_second: float) -> list[float]:
    """Requests arrive at random moments, whether or not earlier ones have been answered."""
    idle, arrivals = [await Connection.open(port) for _ in range(CONNECTIONS)], random.Random(0)

    async def send(request):
        connection = idle.pop() if idle else await Connection.open(port)
        latency = await connection.seconds_for(request)
        idle.append(connection)
        return latency

    sent, due = [], time.perf_counter()
    for request in itertools.islice(itertools.cycle(requests), int(seconds * per_second)):
        due += arrivals.expovariate(per_second)
        await asyncio.sleep(due - time.perf_counter())
        sent.append(asyncio.create_task(send(request)))
    latencies = await asyncio.wait_for(asyncio.gather(*sent), 120)
    for connection in idle:
        connection.transport.close()
    return latencies
