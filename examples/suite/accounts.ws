// `setup` runs once. Each test gets its own fork of what it leaves.

fn setup(lab: Lab) -> Result[unit, string] {
    lab.vm("box")?.sh("echo ada >/tmp/accounts")?
    Ok(())
}

fn test_add(lab: Lab) -> Result[unit, string] {
    let listed = lab.vm("box")?.sh("echo bob >>/tmp/accounts; cat /tmp/accounts")?
    assert_eq(listed.stdout, "ada\nbob\n")
    Ok(())
}

fn test_list(lab: Lab) -> Result[unit, string] {
    assert_eq(lab.vm("box")?.sh("cat /tmp/accounts")?.stdout, "ada\n")
    Ok(())
}
