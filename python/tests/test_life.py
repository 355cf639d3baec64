import asyncio
import os
import signal
import threading

import pytest
from helpers import SOON, eventually, is_alive, python, start_python
from rigline import (
    VM,
    ImageError,
    SmolVM,
    SmolVMError,
    SnapshotAlreadyExistsError,
    SnapshotNotFoundError,
    VMAlreadyExistsError,
    VMConfig,
    VMNotFoundError,
    VMState,
)

SLEEPER = "echo kept > /tmp/file; sleep 600 >/dev/null 2>&1 &"


def state_of(vm):
    return vm.run("cat /tmp/file; pidof sleep >/dev/null && echo sleeping").stdout.split()


def test_each_transition():
    vm = SmolVM()
    assert (vm.status, vm.info.pid, vm.can_run_commands()) == (VMState.CREATED, None, False)
    with pytest.raises(SmolVMError, match=r"not running \(created\)"):
        vm.run("true")
    pid = vm.start().info.pid
    assert vm.start().wait_for_ssh().refresh().info.pid == pid
    assert repr(vm) == f"<VM {vm.vm_id}: running>"
    assert vm.pause().status == "paused"
    with pytest.raises(SmolVMError, match=r"not running \(paused\)"):
        vm.run("true")
    assert vm.resume().pause().start().run("hostname").output == vm.vm_id
    vm.delete()
    assert (vm.status, is_alive(pid)) == ("stopped", False)
    for call in (vm.start, vm.refresh, lambda: VM.from_id(vm.vm_id)):
        with pytest.raises(VMNotFoundError, match=f"VM '{vm.vm_id}' not found"):
            call()


def test_stopping_keeps_files_and_mounts_but_no_process(tmp_path):
    (tmp_path / "note").write_text("shared")
    with VM(mounts=[tmp_path]) as vm:
        vm.run(f"{SLEEPER} (trap '' TERM HUP; sleep 600) >/dev/null 2>&1 &")
        pid = vm.info.pid
        assert (vm.stop(timeout=0.5).status, is_alive(pid)) == ("stopped", False)
        assert state_of(vm.start()) == ["kept"]
        assert vm.run("cat /workspace/note").output == "shared"


def test_stopping_lets_processes_finish(vm):
    service = "trap 'sleep 1; echo clean > /log; exit' TERM; : > /log; while :; do sleep 0.1; done"
    vm.run(f"({service}) >/dev/null 2>&1 & until [ -e /log ]; do :; done")
    shell = vm.spawn()
    shell.wait_for_input(SOON)
    assert vm.stop(timeout=10 * SOON).start().run("cat /log").output == "clean"


def test_a_guest_with_a_disk_is_shut_down_and_booted(root_disk):
    with VM(VMConfig(rootfs_path=root_disk, vcpu_count=1, boot_args="pci=off word=1")) as vm:
        assert "word=1" in vm.run(f"cat /proc/cmdline; {SLEEPER}").output
        disk = vm.snapshot(snapshot_type="disk", resume_source=True)
        assert state_of(vm.stop().start()) == ["kept"]
        vm.run("rm /tmp/file")
        assert state_of(vm.restore(disk)) == ["kept"]


def test_an_attached_object_only_stops_its_vm(vm):
    with VM.from_id(vm.vm_id) as other:
        other.run(SLEEPER)
    assert vm.status == "stopped"
    assert state_of(vm.start()) == ["kept"]
    with pytest.raises(VMAlreadyExistsError):
        VM(name=vm.vm_id)


def test_a_snapshot_outlasts_its_vm():
    with VM() as vm:
        vm.run(SLEEPER)
        vm.set_env_vars({"A": "1"})
        saved = vm.snapshot("first")
        assert (saved.snapshot_id, saved.vm_id, vm.status) == ("first", vm.vm_id, "paused")
        with pytest.raises(SnapshotAlreadyExistsError, match="Snapshot 'first' already exists"):
            vm.snapshot("first")
        files = vm.snapshot(snapshot_type="disk", resume_source=True)
        vm.run("rm /tmp/file")
        assert state_of(VM.from_snapshot("first", resume_vm=True)) == ["kept", "sleeping"]
    other = VM(name=vm.vm_id)
    with pytest.raises(VMAlreadyExistsError):
        VM.from_snapshot("first")

    back = VM.from_snapshot("first", force=True)
    assert (back.vm_id, back.status, vm.status) == (vm.vm_id, "paused", "stopped")
    del vm, other
    assert (state_of(back.resume()), back.list_env_vars()) == (["kept", "sleeping"], {"A": "1"})
    assert state_of(VM.from_snapshot(files.snapshot_id, resume_vm=True)) == ["kept"]

    pid = back.info.pid
    del back
    assert not is_alive(pid)
    VM.delete_snapshot("first")
    with pytest.raises(SnapshotNotFoundError, match="Snapshot 'first' not found"):
        VM.from_snapshot("first")


def test_a_fork_is_independent(vm):
    vm.run(SLEEPER)
    with vm.fork("twin") as twin:
        assert state_of(twin) == ["kept", "sleeping"]
        assert twin.run("rm /tmp/file; hostname").output == "twin"
        with pytest.raises(SmolVMError, match="another VM's snapshot"):
            twin.restore(vm.snapshot(resume_source=True))
    assert state_of(vm) == ["kept", "sleeping"]


def test_a_set_up_runs_once_for_each_value_that_it_reads(tmp_path):
    (tmp_path / "prepare.rig").write_text(
        'EXEC "echo {{word}} $(cat /proc/sys/kernel/random/uuid) > /made"'
    )

    def made(word):
        with VM(setup="prepare.rig", folder=tmp_path, variables={"word": word}) as vm:
            return vm.run("cat /made").output

    first = made("one")
    assert (first.split()[0], made("one"), made("two").split()[0]) == ("one", first, "two")


def test_a_failed_start_leaves_no_vm(tmp_path):
    with pytest.raises(ImageError, match="missing.qcow2"), VM(name="bad", image="missing.qcow2"):
        pass
    assert VM(name="bad").status == "created"


def test_the_blocks_exception_propagates_and_the_vm_ends():
    with pytest.raises(KeyError), VM() as vm:
        pid = vm.info.pid
        raise KeyError
    assert not is_alive(pid)


def test_a_vm_outlives_its_thread_but_not_its_last_reference():
    made = []
    thread = threading.Thread(target=lambda: made.append(VM().start()))
    thread.start()
    thread.join()
    pid, terminal = made[0].info.pid, made[0].spawn("cat")
    made[0].expose_local(80)
    assert made.pop().run("true").ok
    terminal.send_line("still here", SOON)
    assert terminal.expect("still here", SOON)
    del terminal
    assert not is_alive(pid)


def test_a_vm_ends_with_an_interpreter_that_is_killed():
    program = "import rigline; vm = rigline.VM().start(); print(vm.info.pid); vm.run('sleep 600')"
    with start_python(program) as child:
        pid = int(child.stdout.readline())
        child.kill()
    eventually(lambda: not is_alive(pid))


def test_ctrl_c_ends_a_wait_and_leaves_the_vm_usable():
    program = """
        import rigline, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with rigline.VM() as vm:
            signal.signal(signal.SIGUSR1, lambda *_: print(vm.run("echo handler").output))
            ready = "until pidof sleep; do :; done"
            threading.Thread(target=lambda: (vm.run(ready, None), print("waiting"))).start()
            try:
                vm.run("sleep 600", None)
            except KeyboardInterrupt:
                print(vm.run("while pidof sleep >/dev/null; do :; done; echo killed").output)
    """
    with start_python(program) as child:
        assert child.stdout.readline() == "waiting\n"
        child.send_signal(signal.SIGUSR1)
        assert child.stdout.readline() == "handler\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=SOON)[0] == "killed\n"


def test_a_forked_process_has_its_own_vms_and_spares_its_parents():
    program = """
        import os, sys, rigline
        vm = rigline.VM().start()
        if os.fork() == 0:
            try:
                vm.run("true")
            except RuntimeError as error:
                print(error)
            del vm
            with rigline.VM() as own:
                print(own.run("echo child").output)
            sys.exit()
        os.wait()
        print(vm.run("echo parent").output)
    """
    refusal, *rest = python(program, env={**os.environ, "PYTHONWARNINGS": "ignore"}).splitlines()
    assert ("belongs to the parent process" in refusal, rest) == (True, ["child", "parent"])


def test_async_forms_and_cancellation():
    async def main():
        async with VM() as vm:
            sleeping = asyncio.create_task(vm.async_run("sleep 600", None))
            await vm.async_run("until pidof sleep; do :; done", SOON)
            sleeping.cancel()
            with pytest.raises(asyncio.CancelledError):
                await sleeping
            await vm.async_run("while pidof sleep; do :; done", SOON)
            await (await (await vm.async_stop()).async_start()).async_wait_for_ssh()
        assert vm.status == "stopped"

        configs = [VMConfig(vm_id=name, vcpu_count=1, env_vars={"A": name}) for name in "abc"]
        vms = await VM.async_create_many(configs, concurrency=2)
        assert [vm.run("echo $A $(hostname)").output for vm in vms] == ["a a", "b b", "c c"]
        await asyncio.gather(*(vm.async_delete() for vm in vms))

        with pytest.raises(ImageError):
            await VM.async_create_many([*configs, VMConfig(rootfs_path="/missing")])
        with pytest.raises(VMNotFoundError):
            VM.from_id("a")

    asyncio.run(main())
