use "./check.ws"

fn main(lab: Lab) -> Result[unit, string] {
    let vm = lab.vm("box")?
    check::sh(vm, "echo 1 >/mark")
    vm.snapshot("one")?
    check::sh(vm, "echo 2 >/mark")
    check::fails(vm.snapshot("a b"), "invalid snapshot name `a b` (alphanumeric, '-', '_', '.')")
    check::fails(vm.restore("two"), "\"box\" has no snapshot \"two\"")
    check::fails(vm.wait_shutdown(-1), "box: still Running after 0s")

    let copy = vm.fork()?
    assert(copy.name() != "box")
    assert_eq(check::sh(copy, "cat /mark; echo 3 >/mark; hostname"), "2\n" + copy.name())
    assert_eq(check::sh(vm, "cat /mark"), "2")
    copy.poweroff()?
    assert_eq(copy.state(), "stopped")

    vm.stop()?
    vm.stop()?
    vm.wait_shutdown(0)?
    assert(vm.state() == "stopped" && !vm.is_ready() && !vm.agent_answering())
    check::fails(vm.exec("true", []), "box: not running")
    check::fails(vm.terminal(), "box: not running")
    check::fails(vm.wait_ready(300), "box stopped while waiting for ready")

    vm.restore("one")?
    assert_eq(check::sh(vm, "cat /mark"), "1")
    assert_eq(vm.snapshots()?, ["one"])
    vm.delete_snapshot("one")?
    assert_eq(vm.snapshots()?.len(), 0)

    vm.restart()?
    vm.wait_ready(300)?
    vm.stop_force()?
    vm.start()?
    assert_eq(vm.state(), "running")
    Ok(())
}
