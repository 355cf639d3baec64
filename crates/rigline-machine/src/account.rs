//! Whom commands run as, and with what surroundings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rigline_protocol::Account;
use rigline_wait::Deadline;

use crate::agent::Agent;
use crate::{Command, ErrorKind, Failure};

/// Prints the uid, the gid, all groups, and the passwd entry of the user `$1`, which may have none
/// if it is a number.
const LOOK_UP: &str = r#"
entry=$(getent passwd "$1" 2>/dev/null || awk -F: -v u="$1" '$1 == u || $3 == u' /etc/passwd)
case $entry/$1 in
    /*[!0-9]*) echo "there is no such account" >&2; exit 1 ;;
    /*) printf '%s\n0\n0\n%s:x::::/:/bin/sh\n' "$1" "$1" ;;
    *) id -u "${entry%%:*}" && id -g "${entry%%:*}" && id -G "${entry%%:*}" && echo "$entry" ;;
esac"#;

/// What a machine's commands start with, unless they say otherwise.
#[derive(Debug, Clone, Default)]
pub(crate) struct Surroundings {
    pub account: Option<Account>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: Option<OsString>,
}

impl Surroundings {
    pub fn around(&self, command: &Command) -> Command {
        let mut command = command.clone();
        let program = &mut command.program;
        program.account.clone_from(&self.account);
        program.env.splice(..0, self.env.iter().cloned());
        program.cwd = program.cwd.take().or_else(|| self.cwd.clone());
        command
    }

    /// A path of the guest's, starting where commands do.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        Path::new(self.cwd.as_deref().unwrap_or_default()).join(path)
    }

    /// The same, for the guest's account `user`, as after a login.
    pub fn of_user(
        &self,
        agent: &Agent,
        user: &str,
        deadline: &Deadline,
    ) -> Result<Self, ErrorKind> {
        let action = format!("act as `{user}`");
        let look_up = Command::shell(LOOK_UP).args(["sh", user]);
        let answer = agent.expect_success(&action, &look_up, deadline)?;
        let parse = || {
            let mut lines = answer.lines();
            let (uid, gid) = (lines.next()?.parse().ok()?, lines.next()?.parse().ok()?);
            let groups = lines.next()?.split(' ').flat_map(str::parse).collect();
            let [name, _, _, _, _, home, shell] = lines.next()?.split(':').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let shell = if shell.is_empty() { "/bin/sh" } else { shell };
            let login = [
                ("USER", name),
                ("LOGNAME", name),
                ("HOME", home),
                ("SHELL", shell),
            ];
            let login = login.map(|(name, value)| (name.into(), value.into()));
            Some(Self {
                account: Some(Account { uid, gid, groups }),
                env: self.env.iter().cloned().chain(login).collect(),
                cwd: self.cwd.clone().or(Some("/".into())),
            })
        };
        Ok(parse().ok_or_else(|| Failure::system(&action, "its passwd entry makes no sense"))?)
    }
}
