"""Times rigline's own Python package, beside smolvm_guest.py."""

from concurrent.futures import ThreadPoolExecutor

from rigline import VM, Local
from vm_timings import serve_vm_timings

host = Local()


def sleep_in_a_vm(_number: int) -> None:
    with VM() as vm:
        vm.run("sleep 2", check=True)


def eight_threads() -> None:
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(sleep_in_a_vm, range(8)))


serve_vm_timings(
    VM,
    {
        "local": lambda: host.run("true", shell="raw", check=True),
        "one-thread": lambda: sleep_in_a_vm(0),
        "eight-threads": eight_threads,
    },
)
