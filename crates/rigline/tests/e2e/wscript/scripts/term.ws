use "./check.ws"

fn main(lab: Lab) -> Result[unit, string] {
    let vm = lab.vm("box")?
    let t = vm.terminal()?
    t.send_line("stty size; echo $TERM")?
    assert(t.expect("xterm-256color", 300)?.ends_with("echo $TERM\r\n32 120\r\nxterm-256color"))
    t.wait_for_input(300)?
    assert(t.read().starts_with("\r\n"))
    assert_eq(t.read(), "")
    check::fails(t.expect("x", -1), "box: timed out after 0s waiting for /x/; tail: \"\"")
    check::fails_like(t.expect("(", 1), "^bad pattern: ")

    t.send_line("printf 'a\\033[1mb\\033[0mc\\n'")?
    t.expect_text("abc\n", 300)?
    assert(t.expect_screen("abc", 300)?.contains("32 120") && t.screen().contains("abc"))
    t.send_line("seq 200")?
    t.wait_for_input(300)?
    check::fails_like(t.expect("never", 0), "/never/; tail: …\".*199\\\\r\\\\n200")

    t.send_line("sleep 9000")?
    t.send("\u{3}")?
    t.wait_for_input(300)?
    t.resize(99999, 99999)?
    t.resize(200, -1)?
    t.send_line("stty size; exit 3")?
    t.expect("2 200", 300)?
    check::fails_like(
        t.expect("never", 300),
        "^box: terminal ended \\(shell exited with code 3\\) before /never/ matched; tail: \"",
    )
    check::fails(t.send("x"), "box: terminal session is closed")

    let cat = vm.spawn("cat")?
    cat.wait_for_input(300)?
    cat.press("ctrl-d")?
    assert_eq(cat.wait_for_exit(300)?, 0)

    let closed = vm.terminal()?
    closed.close()
    closed.close()
    for refused in [closed.send("x"), closed.send_line("x"), closed.resize(80, 24)] {
        check::fails(refused, "box: terminal session is closed")
    }
    closed.expect("BusyBox", 0)?
    check::fails_like(closed.expect("never", 300), "^box: terminal ended \\(closed\\) before")

    let lost = vm.terminal()?
    vm.stop_force()?
    check::fails_like(lost.expect("never", 300), "^box: terminal ended \\(agent channel closed\\)")
    Ok(())
}
