use vmlab
use "./check.ws"

fn main(lab: Lab) -> Result[unit, string] {
    let vm = lab.vm("box")?
    vm.wait_ready(300)?
    assert_eq([vm.name(), vm.kind(), vm.state()], ["box", "vm", "running"])
    assert(vm.is_ready() && vm.is_healthy() && vm.agent_answering())
    assert_eq(lab.machines().map(|it| it.name()), ["box"])
    assert_eq(lab.containers().len(), 0)
    check::fails(lab.container("box"), "\"box\" is a vm — use lab.vm()")
    check::fails_like(lab.this_vm(), "^this_vm\\(\\) is only available inside")

    assert_eq(vm.exec("echo", ["$HOME", "a  b"])?.stdout, "$HOME a  b\n")
    let failed = vm.sh("cat; hostname; printf 'x\\377' >&2; exit 3")?
    assert_eq([str(failed.exit_code), failed.stdout, failed.stderr], ["3", "box\n", "x\u{fffd}"])
    check::fails_like(vm.exec("nonesuch", []), "cannot start `nonesuch`")
    check::fails(vm.exec_timeout("sleep", ["9000"], -5), "exec `sleep 9000` timed out after 1s")

    vm.copy_to("check.ws", "/new/folder/file")?
    vm.copy_from("/new/folder/file", "out/copy")?
    check::fails_like(vm.copy_to("absent", "/absent"), "cannot read .*absent")

    let stats = vm.stats()?
    assert(0 < stats.mem_used && stats.mem_used < stats.mem_total && stats.cpu_pct <= 100.0)
    assert(stats.disks.all(|disk| disk.used <= disk.total))
    // The kernel may log lines of its own after it.
    while !vm.logs(2)?.contains("to-the-log") {
        check::sh(vm, "echo to-the-log >/dev/console")
        vmlab::sleep_ms(10)
    }
    assert_eq(vm.logs(-1)?, "")

    assert_eq(check::sh(vm.as_account("1234", "open-sesame")?, "id -u"), "1234")
    assert_eq(check::sh(vm.as_login("root")?, "id -u"), "0")
    check::fails_like(vm.as_login("ann"), "^`ann` is not a login declared on machine `box`")

    check::fails(vm.ocr(), "machine `box` has no display")
    assert(vmlab::templeos_agent_script()?.contains("~/VmlabAgt.HC"))
    assert_eq(vmlab::env("RIGLINE_UNSET"), "")
    Ok(())
}
