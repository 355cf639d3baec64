//! Acting as another user.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rigline_protocol::{Account, Failure};
use rustix::process::{Gid, Uid, getegid, geteuid, getgroups};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

/// Makes `command` drop to `account` for good, after its other preparations.
pub(crate) fn run_as(command: &mut Command, account: &Account) {
    let (uid, gid, groups) = ids(account);
    let drop_rights = move || {
        set_thread_groups(&groups)?;
        set_thread_res_gid(gid, gid, gid)?;
        Ok(set_thread_res_uid(uid, uid, uid)?)
    };
    // SAFETY: the closure makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(drop_rights) };
}

/// Does `work` with the rights of `account`, so that what it makes belongs to that user.
pub(crate) fn with_file_rights<T>(
    account: Option<&Account>,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let Some(account) = account else {
        return work();
    };
    let refused = |error| Failure::system("act as that user", error);
    let own = (geteuid(), getegid(), getgroups().map_err(refused)?);
    let (uid, gid, groups) = ids(account);
    let result = set_thread_groups(&groups)
        .and_then(|()| set_thread_res_gid(None, gid, None))
        .and_then(|()| set_thread_res_uid(None, uid, None))
        .map_err(refused)
        .and_then(|()| work());
    let _ = set_thread_res_uid(None, own.0, None)
        .and_then(|()| set_thread_res_gid(None, own.1, None))
        .and_then(|()| set_thread_groups(&own.2));
    result
}

fn ids(account: &Account) -> (Uid, Gid, Vec<Gid>) {
    let groups = account.groups.iter().copied().map(Gid::from_raw).collect();
    (
        Uid::from_raw(account.uid),
        Gid::from_raw(account.gid),
        groups,
    )
}
