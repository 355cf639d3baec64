"""The peers' side of the benchmark: a request is a line, and its answer is `result VALUE`."""

import signal
import sys
import time
from collections.abc import Callable


def serve(answer: Callable[[str], object]) -> None:
    """Answers requests until the input ends."""
    for request in sys.stdin:
        print("result", answer(request.strip()), flush=True)


def serve_timings(work: Callable[[int], object]) -> None:
    """Answers a count with the mean seconds of that many calls, each with a number of its own."""
    calls = 0

    def mean_seconds(request: str) -> float:
        nonlocal calls
        numbers = range(calls, calls + int(request))
        calls = numbers.stop
        start = time.perf_counter()
        for number in numbers:
            work(number)
        return (time.perf_counter() - start) / len(numbers)

    serve(mean_seconds)


# The benchmark ends a peer with this signal, and the peer must still stop what it started.
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
