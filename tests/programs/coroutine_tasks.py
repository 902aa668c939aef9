"""`coroutine_tasks.py NAME [first]`: two tasks around awaits. `first` imports asyncio first."""

import sys

if "first" in sys.argv:
    import asyncio
import ittapi

if "first" not in sys.argv:
    import asyncio


async def interleave(task, domains=("app", "app")):
    async def request(name, domain):
        with task(name, domain=domain):
            await asyncio.sleep(0)

    await asyncio.gather(*map(request, ("early", "late"), domains))


async def nested():
    with ittapi.task("early", domain="app"), ittapi.task("late", domain="app"):
        await asyncio.sleep(0)


CASES = {
    "interleaved": lambda: interleave(ittapi.task),
    "overlapped": lambda: interleave(ittapi.overlapped_task),
    "two_domains": lambda: interleave(ittapi.task, ("app", "other")),
    "nested": nested,
}
asyncio.run(CASES[sys.argv[1]]())
