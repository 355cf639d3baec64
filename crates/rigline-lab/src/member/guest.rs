//! What a lab knows of the inside of a machine: its accounts, its addresses and its screen.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use rigline_machine::{Capability, Command, ErrorKind, State};
use rigline_network::Nic;
use rigline_wait::Deadline;

use crate::{Error, Member};

/// Prints the addresses of the card whose MAC is `$1`. It fails if the guest has no `ip`.
const ADDRESSES: &str = r#"
command -v ip >/dev/null || exit
for card in /sys/class/net/*; do
    [ "$(cat "$card/address")" != "$1" ] || ip -o -4 address show dev "${card##*/}"
done"#;

/// An account that the lab file declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Login {
    /// The block's name.
    pub label: String,
    /// The account's name.
    pub user: String,
    /// A secret.
    pub password: Option<String>,
    /// Whether it has an administrator's rights on Windows.
    pub elevated: bool,
    /// Whether `exec` and `shell` use it.
    pub default: bool,
}

impl Member {
    /// The accounts that the lab file declares for it.
    pub fn logins(&self) -> Vec<Login> {
        let Some(declared) = &self.slot.declared else {
            return Vec::new();
        };
        let resolve = |login: &rigline_labfile::Login| Login {
            label: login.label.clone(),
            user: login.user.clone(),
            password: login.password.clone(),
            elevated: login.elevated.unwrap_or(declared.settings.is_windows()),
            default: login.default,
        };
        declared.logins.iter().map(resolve).collect()
    }

    /// A handle that acts as a login, by label or user name; `root` and `SYSTEM` are the agent.
    pub fn as_login(&self, selector: &str, deadline: &Deadline) -> Result<Self, Error> {
        let logins = self.logins();
        let by_label = logins.iter().find(|login| login.label == selector);
        match by_label.or(logins.iter().find(|login| login.user == selector)) {
            Some(login) => self.as_account(&login.user, deadline),
            None if matches!(selector, "root" | "SYSTEM") => match self.slot.container() {
                // Its commands are otherwise those of its image's user.
                Some(_) => self.as_account("0", deadline),
                None => Ok(Self::new(&self.lab, &self.slot)),
            },
            None => {
                let labels = logins.iter().map(|login| login.label.as_str());
                Err(Error::NoLogin {
                    selector: selector.to_owned(),
                    machine: self.name().to_owned(),
                    known: Vec::from_iter(labels.chain(["root"])).join(", "),
                })
            }
        }
    }

    /// A handle that acts as any account of the guest. The agent needs no password for that.
    pub fn as_account(&self, user: &str, deadline: &Deadline) -> Result<Self, Error> {
        let acting = Some(self.define(deadline.cancel())?.as_user(user, deadline)?);
        Ok(Self {
            acting,
            ..self.clone()
        })
    }

    /// The address of the card at this position, or of the first card that has one. A guest that
    /// cannot be asked is taken to have the one that DHCP keeps for it.
    pub fn ip(&self, nic: Option<usize>, deadline: &Deadline) -> Result<Ipv4Addr, Error> {
        let machine = self.define(deadline.cancel())?;
        if machine.state() == State::Stopped {
            let (machine, kind) = (self.name().to_owned(), Box::new(ErrorKind::NotRunning));
            return Err(rigline_machine::Error { machine, kind }.into());
        }
        let address_of = |card: Nic| {
            let ask = Command::shell(ADDRESSES).args(["sh", &card.mac.to_string()]);
            let answer = machine
                .has(Capability::Files)
                .then(|| machine.exec(&ask, deadline).ok());
            let Some(answer) = answer.flatten().filter(|answer| answer.code() == 0) else {
                return card.dhcp.then(|| card.address.addr());
            };
            let listing = answer.stdout();
            listing
                .split_once(" inet ")?
                .1
                .split(['/', ' '])
                .next()?
                .parse()
                .ok()
        };
        let cards = self.lab.network().nics(self.name()).into_iter();
        let mut wanted = cards.filter(|card| nic.is_none_or(|index| card.index == index));
        (wanted.find_map(address_of)).ok_or_else(|| Error::NoAddress(self.name().to_owned()))
    }

    /// All that its console has shown, or had shown when it last stopped.
    pub fn console_log(&self) -> String {
        let live = self.slot.machine().and_then(|it| it.logs(usize::MAX).ok());
        let kept = || {
            let workspace = self.lab.shared.ground.workspace()?;
            fs::read_to_string(workspace.console_log(self.name())).ok()
        };
        let log = live.filter(|log| !log.is_empty()).or_else(kept);
        log.unwrap_or_default()
    }

    /// Writes its screen to a PNG file. A machine that has stopped gives the last that it showed.
    pub fn screenshot(&self, path: &Path, deadline: &Deadline) -> Result<(), Error> {
        let machine = self.define(deadline.cancel())?;
        let display = machine.display()?;
        let frame = display.screenshot(deadline).or_else(|error| {
            let last = display.last_frame().filter(|_| !machine.is_on());
            last.ok_or_else(|| Error::Screen(self.name().to_owned(), error.to_string()))
        })?;
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        (made.and_then(|()| fs::write(path, frame.to_png()))).map_err(Error::file(path))
    }
}
