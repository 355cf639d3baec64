use "../check.ws"

fn reaches(vm: Vm, host: string) -> bool {
    vm.exec("ping", ["-c1", "-W1", host]).unwrap().exit_code == 0
}

fn main(lab: Lab) -> Result[unit, string] {
    assert_eq(lab.name(), "shop")
    assert_eq(lab.vms().map(|vm| vm.name()), ["db", "web"])
    check::fails(lab.machine("x"), "no vm or container \"x\" in lab \"shop\"")
    check::fails(lab.segment("x"), "no segment \"x\" in lab \"shop\"")
    let db = lab.vm("db")?
    let web = lab.vm("web")?
    assert_eq([db.ip()?, db.ip_nic(-1)?], ["10.7.0.20", "10.7.0.20"])
    check::fails(db.ip_nic(1), "db: no IPv4 address reported by agent")

    let login = db.logins()[0]
    assert(login.label == "admin" && login.user == "root" && login.default && !login.elevated)
    assert_eq(check::sh(db.as_login("admin")?, "id -u"), "0")
    lab.log("the password is " + login.password.unwrap())

    lab.cut("web", "db")?
    assert(!reaches(web, "10.7.0.20"))
    lab.heal("web", "db")?
    lab.lose("web", "db", 1.0)?
    assert(!reaches(web, "10.7.0.20"))
    lab.heal("web", "db")?
    lab.delay("web", "db", 1)?
    check::fails(lab.lose("web", "db", 2.0), "loss must be between 0 and 1, not 2")

    let back = lab.segment("back")?
    let name = back.dns_set("store.test", "10.7.0.20")?
    check::sh(web, "until ping -c1 store.test; do sleep 0.1; done")
    let block = back.block("10.7.0.20")?
    assert(!reaches(web, "10.7.0.20") && back.rules()?.contains("10.7.0.20/32"))
    assert(back.unblock(block)? && !back.unblock(block)? && back.dns_clear(name)?)
    for id in [
        back.dns_sinkhole("*.ads.test")?,
        back.block_port("10.7.0.0/24", "tcp", 22)?,
        back.redirect("10.7.0.99:80", "10.7.0.20:8080")?,
        back.forward(0, "db", 80)?,
    ] {
        assert(back.rules()?.contains("\"id\":" + str(id)))
    }
    back.route_to("front")?
    back.unroute_to("front")?
    check::fails(back.dns_set("a", "x"), "bad IP `x`")
    check::fails(back.block("x"), "malformed CIDR/IP `x`")
    check::fails(back.block_port("10.7.0.1", "x", 1), "unknown proto `x`")
    check::fails(back.forward(70000, "db", 80), "port 70000 out of range")
    Ok(())
}
