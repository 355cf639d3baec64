//! What a container runs, and as whom.

use oci_spec::image::Config;
use serde::{Deserialize, Serialize};

use super::ContainerFault;
use crate::root::tree::{Content, Tree};
use crate::{Error, stream};

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_ACCOUNT_FILE: u64 = 16 << 20;

/// The process that an image describes. Its command line is `entrypoint` followed by `cmd`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// The fixed start of the command line; may be empty.
    pub entrypoint: Vec<String>,
    /// The default rest of the command line; may be empty.
    pub cmd: Vec<String>,
    /// The environment, with `PATH` and `HOME` added if the image sets none.
    pub env: Vec<(String, String)>,
    /// An absolute path, which exists on the disk.
    pub workdir: String,
    /// Whom it runs as.
    pub user: User,
}

/// An account, looked up in the image's own `/etc/passwd` and `/etc/group`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    /// The user's number.
    pub uid: u32,
    /// The primary group.
    pub gid: u32,
    /// The supplementary groups; none if the image names a group itself.
    pub groups: Vec<u32>,
    /// The home folder, or `/`.
    pub home: String,
}

impl Process {
    pub(super) fn of(config: &Config, tree: &mut Tree) -> Result<Self, Error> {
        let (passwd, group) = (text(tree, "/etc/passwd")?, text(tree, "/etc/group")?);
        let user = User::look_up(config.user().as_deref().unwrap_or(""), &passwd, &group)?;
        let pairs = config
            .env()
            .iter()
            .flatten()
            .filter_map(|pair| pair.split_once('='));
        let mut env: Vec<_> = pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        for (name, value) in [("PATH", DEFAULT_PATH), ("HOME", &user.home)] {
            if env.iter().all(|pair| pair.0 != name) {
                env.push((name.into(), value.into()));
            }
        }
        let workdir = format!(
            "/{}",
            config
                .working_dir()
                .as_deref()
                .unwrap_or("")
                .trim_start_matches('/')
        );
        (tree.make_folders(workdir.as_ref())).ok_or(ContainerFault::malformed(
            "its working folder lies below a file",
        ))?;
        Ok(Self {
            entrypoint: config.entrypoint().clone().unwrap_or_default(),
            cmd: config.cmd().clone().unwrap_or_default(),
            env,
            workdir,
            user,
        })
    }
}

impl User {
    /// `who` is `USER` or `USER:GROUP`, each a name or a number.
    fn look_up(who: &str, passwd: &str, group: &str) -> Result<Self, ContainerFault> {
        let (user, chosen_group) = who.split_once(':').unwrap_or((who, ""));
        let (accounts, groups) = (rows(passwd), rows(group));
        let uid = id_of(user, &accounts, "/etc/passwd")?;
        let by_name = accounts.iter().find(|row| row.name == user);
        let account = by_name.or(accounts.iter().find(|row| row.id == uid));
        let field = |index: usize| account?.fields.get(index).copied();
        let home = field(5)
            .filter(|home| !home.is_empty())
            .unwrap_or("/")
            .into();
        if !chosen_group.is_empty() {
            let gid = id_of(chosen_group, &groups, "/etc/group")?;
            return Ok(Self {
                uid,
                gid,
                groups: Vec::new(),
                home,
            });
        }
        let has_user = |row: &&Row<'_>| {
            (row.fields.get(3))
                .is_some_and(|members| members.split(',').any(|member| Some(member) == field(0)))
        };
        Ok(Self {
            uid,
            gid: field(3).and_then(|gid| gid.parse().ok()).unwrap_or(0),
            groups: groups.iter().filter(has_user).map(|row| row.id).collect(),
            home,
        })
    }
}

struct Row<'a> {
    name: &'a str,
    id: u32,
    fields: Vec<&'a str>,
}

fn rows(text: &str) -> Vec<Row<'_>> {
    let split = text.lines().map(|line| line.split(':').collect::<Vec<_>>());
    split
        .filter_map(|fields| {
            Some(Row {
                name: fields[0],
                id: fields.get(2)?.parse().ok()?,
                fields,
            })
        })
        .collect()
}

fn id_of(name: &str, rows: &[Row<'_>], file: &'static str) -> Result<u32, ContainerFault> {
    let listed = rows.iter().find(|row| row.name == name).map(|row| row.id);
    (name
        .parse()
        .ok()
        .or(listed)
        .or(["", "root"].contains(&name).then_some(0)))
    .ok_or_else(|| ContainerFault::UnknownAccount {
        name: name.into(),
        file,
    })
}

fn text(tree: &Tree, path: &str) -> Result<String, Error> {
    let content = tree
        .find(path.as_ref())
        .map(|(id, _)| &tree.nodes[id].content);
    let Some(Content::File(spooled)) = content else {
        return Ok(String::new());
    };
    let bytes = stream::read_up_to(stream::open(spooled)?, MAX_ACCOUNT_FILE);
    Ok(String::from_utf8_lossy(&bytes.map_err(Error::reading(spooled))?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_user_resolves() {
        let look_up = |who| {
            let user = User::look_up(
                who,
                "junk\napp:x:7:8::/srv:/bin/sh",
                "a:x:8:\nb:x:9:web,app",
            );
            user.ok().map(|user| (user.uid, user.gid, user.groups))
        };
        assert_eq!(look_up(""), Some((0, 0, vec![])));
        assert_eq!(look_up("app"), Some((7, 8, vec![9])));
        assert_eq!(look_up("7"), Some((7, 8, vec![9])));
        assert_eq!(look_up("app:b"), Some((7, 9, vec![])));
        assert_eq!(look_up("55:66"), Some((55, 66, vec![])));
        assert_eq!(look_up("nobody"), None);
        assert_eq!(look_up("app:none"), None);
    }
}
