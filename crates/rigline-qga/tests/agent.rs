//! Talks to the real `qemu-ga` (Debian: qemu-guest-agent), which serves this host from a private
//! socket and may run only the commands that are safe here.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

use rigline_qga::{Client, Error, Exec, Os, Output, Power, Program};
use rigline_wait::{Cancel, Deadline, Stop};
use tempfile::TempDir;

const BLOCKED: &str = "guest-shutdown,guest-set-time,guest-suspend-disk,guest-suspend-ram,\
    guest-suspend-hybrid,guest-fsfreeze-freeze,guest-set-user-password";

struct Agent {
    process: Child,
    folder: TempDir,
    client: Client,
}

impl Agent {
    fn start() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("it's, é")
            .tempdir()
            .unwrap();
        let process = Command::new("qemu-ga")
            .args([
                "-m",
                "unix-listen",
                "-p",
                "socket",
                "-t",
                ".",
                "-f",
                "pid",
                "-b",
                BLOCKED,
            ])
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .env("QGA_CONF", "absent.conf")
            .current_dir(&folder)
            .spawn()
            .expect("install qemu-guest-agent");
        let stream = wait_for(|| UnixStream::connect(folder.path().join("socket")).ok());
        Self {
            process,
            folder,
            client: Client::new(stream),
        }
    }

    fn shell(&mut self, line: &str) -> Result<Output, Error> {
        self.client
            .exec(&Program::Shell(line.into()).into(), &ample())
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.process
            .kill()
            .and_then(|()| self.process.wait())
            .unwrap();
    }
}

fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(60))
}

fn wait_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let deadline = ample();
    loop {
        match ready() {
            Some(value) => return value,
            None => std::thread::sleep(deadline.slice().unwrap()),
        }
    }
}

#[test]
fn a_command_gets_its_arguments_environment_folder_and_input() {
    let mut agent = Agent::start();
    assert_eq!(agent.client.os(&ample()).unwrap(), Os::Unix);
    let script = r#"echo "$0|$A"; cat; ls socket >&2; echo more >/dev/stderr; exit 3"#;
    let exec = Exec {
        program: Program::Argv(["sh", "-c", script, "a 'b'"].map(Into::into).into()),
        env: vec![("A".into(), "$x'".into())],
        cwd: Some(agent.folder.path().to_str().unwrap().into()),
        stdin: b"\xff\0".into(),
    };
    let expected = Output {
        code: 3,
        stdout: b"a 'b'|$x'\n\xff\0".into(),
        stderr: b"socket\nmore\n".into(),
    };
    assert_eq!(agent.client.exec(&exec, &ample()).unwrap(), expected);
    assert_eq!(agent.shell("kill -9 $$").unwrap().code, 137);
}

#[test]
fn a_background_child_does_not_hold_up_the_result() {
    let mut agent = Agent::start();
    let pid = String::from_utf8(agent.shell("sleep 999 & echo $!").unwrap().stdout).unwrap();
    assert_eq!(agent.shell(&format!("kill {pid}")).unwrap().code, 0);
}

#[test]
fn too_much_output_is_an_error() {
    assert!(matches!(
        Agent::start().shell("head -c 17000000 /dev/zero"),
        Err(Error::Truncated)
    ));
}

#[test]
fn a_stopped_command_is_killed_with_its_children() {
    let mut agent = Agent::start();
    let (cancel, note) = (Cancel::default(), agent.folder.path().join("child"));
    let exec = Program::Shell("sleep 999 & echo $! >child; wait".into()).into();
    let deadline = cancel.deadline(Duration::from_secs(60));
    let watcher = std::thread::spawn(move || {
        let pid: u32 = wait_for(|| fs::read_to_string(&note).ok()?.trim().parse().ok());
        cancel.cancel();
        pid
    });
    assert!(matches!(
        agent.client.exec(&exec, &deadline),
        Err(Error::Stopped(Stop::Cancelled))
    ));
    let command_line = format!("/proc/{}/cmdline", watcher.join().unwrap());
    wait_for(|| {
        fs::read(&command_line)
            .unwrap_or_default()
            .is_empty()
            .then_some(())
    });
    agent.client.ping(&ample()).unwrap();
}

#[test]
fn a_folder_goes_there_and_back() {
    let mut agent = Agent::start();
    let at = |path: &str| agent.folder.path().join(path);
    let big: Vec<u8> = (0..1_200_000u32).map(|n| (n % 251) as u8).collect();
    fs::create_dir_all(at("tree/sub/empty")).unwrap();
    fs::write(at("tree/sub/-a \n'$b"), &big).unwrap();
    fs::write(at("tree/run"), "").unwrap();
    fs::set_permissions(at("tree/run"), PermissionsExt::from_mode(0o4750)).unwrap();
    symlink("run", at("tree/link")).unwrap();
    symlink("/etc", at("tree/out")).unwrap();

    agent
        .client
        .upload(&at("tree"), "new/parent/", &ample())
        .unwrap();
    assert_eq!(
        at("new/parent/tree/run").metadata().unwrap().mode() & 0o7777,
        0o4750
    );
    let left_out = agent
        .client
        .download("new/parent/tree", &at("back"), &ample())
        .unwrap();
    assert_eq!(left_out.examples, ["out"]);
    assert!(fs::read(at("back/sub/-a \n'$b")).unwrap() == big && at("back/sub/empty").is_dir());
    assert_eq!(at("back/link").metadata().unwrap().mode() & 0o7777, 0o750);

    agent
        .client
        .upload(&at("tree/run"), "new", &ample())
        .unwrap();
    agent
        .client
        .download("new/run", &at("back/sub"), &ample())
        .unwrap();
    assert!(at("back/sub/run").is_file());
    let missing = agent
        .client
        .download("absent", &at("none"), &ample())
        .unwrap_err();
    assert!(
        missing.to_string().starts_with("cannot read absent"),
        "{missing}"
    );
}

#[test]
fn a_blocked_command_is_named() {
    let client = &mut Agent::start().client;
    let refusal = client.set_time(SystemTime::now(), &ample());
    assert!(matches!(
        refusal,
        Err(Error::Disabled {
            command: "guest-set-time",
            ..
        })
    ));
    let refusal = client.shut_down(Power::Reboot, &ample());
    assert!(matches!(
        refusal,
        Err(Error::Disabled {
            command: "guest-shutdown",
            ..
        })
    ));
}
