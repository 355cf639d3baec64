use vmlab

fn main(lab: Lab) {
    let replica = lab.vm("replica").expect("the lab has no replica")
    let follow = "redis-cli replicaof primary 6379 && redis-cli config rewrite && " +
        "until redis-cli role | grep -qx connected; do sleep 0.1; done"
    let result = replica.exec("sh", ["-c", follow]).expect("the replica did not connect")
    assert(result.exit_code == 0)
}
