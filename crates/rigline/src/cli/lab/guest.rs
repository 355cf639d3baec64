//! `cp` and `vm`: one machine's files, power and screen.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use rigline::Deadline;
use rigline::display::{Button, DEFAULT_THRESHOLD, Display, Image, ImageOptions, Rect};
use rigline::lab::Member;
use rigline::report::inert;

use super::Seat;
use super::logs::Logs;
use crate::cli::Failure;
use crate::cli::exec::{Exec, Who};
use crate::cli::shell::Shell;

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct Copy {
    /// A path on the host, or MACHINE:PATH
    source: String,
    /// Likewise; just one of the two is on a machine
    destination: String,
    #[command(flatten)]
    who: Who,
}

#[derive(Subcommand)]
pub enum Vm {
    /// Switch it on, without its dependencies and provisions
    Start { machine: String },
    /// Shut it down
    Stop(Stop),
    /// Shut it down and switch it on
    Restart { machine: String },
    /// Switch it off, and remove its disks and snapshots
    Destroy { machine: String },
    /// Print its address
    Ip {
        machine: String,
        /// That of this card, counted from 0
        #[arg(long)]
        nic: Option<usize>,
    },
    /// Run a command in it
    Exec(Exec),
    /// Open a shell in it
    Shell(Shell),
    /// Show its console
    Logs(Logs),
    /// Write its screen to a PNG file
    Screenshot { machine: String, path: PathBuf },
    #[command(flatten)]
    Screen(Screen),
}

#[derive(Args)]
pub struct Stop {
    machine: String,
    /// Switch off without asking the guest
    #[arg(long)]
    force: bool,
}

#[derive(Subcommand)]
pub enum Screen {
    /// Press keys together, such as ctrl-alt-del
    Sendkeys { machine: String, chord: String },
    /// Move the mouse to a pixel
    MouseMove { machine: String, x: i64, y: i64 },
    /// Click at a pixel, or where the mouse is
    Click {
        machine: String,
        #[arg(requires = "y")]
        x: Option<i64>,
        y: Option<i64>,
        /// left, middle or right
        #[arg(long, default_value = "left")]
        button: Button,
    },
    /// Drag from one pixel to another
    Drag {
        machine: String,
        x1: i64,
        y1: i64,
        x2: i64,
        y2: i64,
    },
    /// Print the text on its screen
    Ocr {
        machine: String,
        #[command(flatten)]
        region: Region,
    },
    /// Print `x y width height score` for a picture on its screen; exit 1 if it is absent
    FindImage {
        machine: String,
        png: PathBuf,
        /// The least score that counts
        #[arg(long, default_value_t = DEFAULT_THRESHOLD)]
        threshold: f64,
        #[command(flatten)]
        region: Region,
    },
}

#[derive(Args)]
pub struct Region {
    /// Look only at this part of the screen
    #[arg(long, num_args = 4, value_names = ["X", "Y", "W", "H"])]
    region: Vec<i64>,
}

impl Copy {
    pub fn serve(self, seat: &Seat) -> Result<(), Failure> {
        let deadline = seat.cancel.deadline(Duration::MAX);
        let machine = |name| self.who.machine(&seat.lab.machine(name)?, false, &deadline);
        let on_host = |path| seat.folder.join(path);
        let copied = match (in_guest(&self.source), in_guest(&self.destination)) {
            (None, Some((name, path))) => {
                machine(name)?.upload(&on_host(&self.source), path, &deadline)
            }
            (Some((name, path)), None) => {
                machine(name)?.download(path, &on_host(&self.destination), &deadline)
            }
            _ => {
                return Err(Failure::usage(
                    "write just one of the two paths as MACHINE:PATH",
                ));
            }
        };
        copied.map_err(Failure::Machine)
    }
}

/// A colon after a slash is part of a host path.
fn in_guest(text: &str) -> Option<(&str, &Path)> {
    let (machine, path) = text.split_once(':')?;
    (!machine.is_empty() && !machine.contains('/')).then(|| (machine, Path::new(path)))
}

impl Vm {
    pub fn serve(self, seat: Seat) -> Result<u8, Failure> {
        let (lab, cancel) = (&seat.lab, &seat.cancel);
        let (member, deadline) = (|name: &str| lab.machine(name), cancel.deadline(PATIENCE));
        match self {
            Self::Start { machine } => lab.start(&member(&machine)?, cancel)?,
            Self::Stop(Stop {
                machine,
                force: true,
            }) => member(&machine)?.power_off()?,
            Self::Stop(Stop { machine, .. }) => member(&machine)?.stop(cancel)?,
            Self::Restart { machine } => {
                member(&machine)?.stop(cancel)?;
                lab.start(&member(&machine)?, cancel)?;
            }
            Self::Destroy { machine } => member(&machine)?.destroy()?,
            Self::Ip { machine, nic } => seat.say(member(&machine)?.ip(nic, &deadline)?),
            Self::Exec(exec) => return exec.serve(seat),
            Self::Shell(shell) => return shell.serve(seat),
            Self::Logs(logs) => logs.serve(&seat)?,
            Self::Screenshot { machine, path } => {
                member(&machine)?.screenshot(&seat.folder.join(path), &deadline)?;
            }
            Self::Screen(screen) => {
                let display = screen.member(&seat)?.machine()?.display();
                screen.serve(&*display.map_err(Failure::Machine)?, &seat, &deadline)?;
            }
        }
        Ok(0)
    }
}

impl Screen {
    fn member(&self, seat: &Seat) -> Result<Member, Failure> {
        let (Self::Sendkeys { machine, .. }
        | Self::MouseMove { machine, .. }
        | Self::Click { machine, .. }
        | Self::Drag { machine, .. }
        | Self::Ocr { machine, .. }
        | Self::FindImage { machine, .. }) = self;
        Ok(seat.lab.machine(machine)?)
    }

    fn serve(self, display: &Display, seat: &Seat, deadline: &Deadline) -> Result<(), Failure> {
        let rect = |it: Region| Rect::from_list(&it.region).map_err(Failure::usage);
        let done = match self {
            Self::Sendkeys { chord, .. } => display.press(&chord, deadline),
            Self::MouseMove { x, y, .. } => display.mouse_move(x, y, deadline),
            Self::Click {
                x: Some(x),
                y: Some(y),
                button,
                ..
            } => display.click_at(x, y, button, deadline),
            Self::Click { button, .. } => display.mouse_click(button, deadline),
            Self::Drag { x1, y1, x2, y2, .. } => display.mouse_drag((x1, y1), (x2, y2), deadline),
            Self::Ocr { region, .. } => {
                let reading = display.read_text(rect(region)?, deadline);
                reading.map(|reading| seat.say(inert(reading.text())))
            }
            Self::FindImage {
                png,
                threshold,
                region,
                ..
            } => {
                let image = Image::load(&seat.folder.join(png)).map_err(Failure::usage)?;
                let options = ImageOptions {
                    threshold,
                    region: rect(region)?,
                };
                let found = display
                    .find_image(&image, options, deadline)
                    .map_err(Failure::other)?;
                let found = found.ok_or(Failure::other("not found"))?;
                let Rect {
                    x,
                    y,
                    width,
                    height,
                } = found.rect;
                seat.say(format_args!("{x} {y} {width} {height} {:.4}", found.score));
                Ok(())
            }
        };
        done.map_err(Failure::other)
    }
}
