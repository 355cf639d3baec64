// What the other scripts share.
use regex

fn fails[T](result: Result[T, string], expected: string) {
    assert_eq(error_of(result), expected)
}

fn fails_like[T](result: Result[T, string], pattern: string) {
    let error = error_of(result)
    assert(regex::is_match(pattern, error), error)
}

fn error_of[T](result: Result[T, string]) -> string {
    match result {
        Ok(_) => "no error",
        Err(error) => error,
    }
}

/// The trimmed output of a command that must succeed.
fn sh(vm: Vm, command: string) -> string {
    let done = vm.sh(command).unwrap()
    assert(done.exit_code == 0, done.stderr)
    done.stdout.trim()
}

/// A machine with no agent that shows GRUB's menu.
fn grub(lab: Lab) -> Result[Vm, string] {
    let vm = lab.boot("grub", ["floppy=/usr/lib/grub-rescue/grub-rescue-floppy.img", "memory=64"])?
    vm.wait_for_text("command-line", 300)?
    Ok(vm)
}
