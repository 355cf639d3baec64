// Drives a shell on a terminal: Ctrl-C ends a command, and the shell goes on.

fn main(lab: Lab) -> Result[unit, string] {
    let shell = lab.vm("box")?.terminal()?
    shell.send_line("sleep 100")?
    shell.press("ctrl-c")?
    shell.wait_for_input(30)?

    shell.send_line("echo $((6 * 7))")?
    shell.expect_text("42", 30)?
    lab.log(shell.screen())
    Ok(())
}
