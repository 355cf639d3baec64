// The provision of `web`. It runs again on every `up`, so it must not mind that.
use vmlab

fn main(lab: Lab) {
    let web = lab.vm("web").expect("the lab has no web")
    let serve = "mkdir -p /srv && echo open >/srv/index.html && (pidof httpd || httpd -h /srv)"
    let result = web.exec("sh", ["-c", serve]).expect("web does not answer")
    assert(result.exit_code == 0)
}
