// Prepares one machine, and tries each case on a copy of its own.

fn main(lab: Lab) -> Result[unit, string] {
    let prepared = lab.vm("app")?
    prepared.sh("mkdir /data && seq 1000 >/data/rows && cd /data && md5sum rows >sums")?

    for damage in ["rm rows", "truncate -s 100 rows", "echo 1001 >>rows"] {
        let copy = prepared.fork()?
        let check = copy.sh("cd /data && {damage} && md5sum -c sums")?
        assert(check.exit_code != 0, "`{damage}` went unnoticed")
        lab.log("{copy.name()} noticed `{damage}`")
    }
    assert_eq(prepared.sh("cd /data && md5sum -c sums")?.exit_code, 0)
    Ok(())
}
