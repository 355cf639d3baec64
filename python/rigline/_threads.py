"""Blocking calls as coroutines."""

from collections.abc import Callable
from typing import TypeVar

from rigline import _native

T = TypeVar("T")


async def in_thread(work: Callable[[], T], *, can_cancel: bool = True) -> T:
    """Runs `work` on a thread of its own, since a pool would limit how many VMs are busy at once.

    Cancelling the task ends the wait that `work` is in, which kills a running command. Clean-up
    passes `can_cancel=False`, and is seen through.
    """
    # These are slow to import, and whoever awaits this has them already.
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    switch, thread = _native.Switch(), ThreadPoolExecutor(1, "rigline")
    done = asyncio.wrap_future(thread.submit(switch.call, work))
    thread.shutdown(wait=False)
    try:
        return await asyncio.shield(done)
    except asyncio.CancelledError:
        if can_cancel:
            switch.flip()
        await asyncio.gather(done, return_exceptions=True)
        raise
