use fs
use vmlab

fn refused[T](result: Result[T, string], why: string) {
    let Err(message) = result else { return assert(false) }
    println(message)
    assert(message.contains(why))
}

fn main(lab: Lab) -> Result[unit, string] {
    let vm = lab.vm("temple")?
    vm.wait_ready(200)?
    assert(!vm.agent_answering())
    vm.snapshot("bare")?
    vm.restore("bare")?

    // Stands for typing the agent in.
    fs::write("typed", "")?
    let printed = vm.exec("\"$RED$six", ["sevens$FG$\""])?
    assert_eq(printed.stdout, "six sevens")
    assert_eq(printed.exit_code, 0)
    let thrown = vm.exec("throw", [])?
    assert_eq(thrown.stdout, "Except:")
    assert_eq(thrown.exit_code, 1)
    refused(vm.exec_timeout("Hang", [], 1), "timed out")

    vm.snapshot("typed")?
    vm.restore("typed")?
    for i in 0..20 {
        assert_eq(vm.exec("\"{i}\"", [])?.stdout, "{i}")
    }

    refused(vm.exec("\"\u{4}\"", []), "control character 0x04")
    let why = "capability: the agent for TempleOS only runs commands"
    refused(vm.terminal(), "no terminal " + why)
    refused(vm.copy_to("typed", "C:/Home/Typed"), "no files " + why)
    refused(vm.copy_from("C:/Home/Typed", "back"), "no files " + why)
    refused(vm.as_account("guest", ""), "no accounts " + why)
    refused(vm.stats(), "no stats " + why)
    Ok(())
}
