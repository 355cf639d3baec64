//! Waiting on a live screen, typing into it, and reading graphical text.

use std::fs;
use std::sync::Arc;
use std::thread::scope;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rigline::display::{Display, Image, ImageOptions, Pattern, Rect, Template};
use rigline::terminal::{Pattern as Printed, Size, Terminal, View};
use rigline::{Command, Machine};

use super::Group;
use crate::bench::{deadline, exec};
use crate::series::{Series, Unit, time};
use crate::table::Target::{AtMost, Ratio};
use crate::{Bench, Table, process, screens};

pub const GROUP: Group = Group {
    name: "screen",
    needs: &[screens::INSTALLER, "debian tesseract-ocr"],
    run: |bench, table| {
        let guest = Guest::boot(bench)?;
        waits(&guest, table)?;
        typing(&guest, table)?;
        graphical_text(bench, table)
    },
};

const WORD: &str = "Something happened";

/// Clears the screen, and hides the cursor, whose blinking would keep the screen from being still.
const CLEAR: &str = "\x1b[?25l\x1b[H\x1b[2J";

/// The default guest with a display, and a way to write on it that takes under a millisecond.
struct Guest {
    machine: Machine,
    display: Arc<Display>,
    pen: Arc<Terminal>,
}

impl Guest {
    fn boot(bench: &Bench) -> Result<Self> {
        let machine = bench.boot(&[("display", "on")])?;
        let pen = Command::shell("exec cat >/dev/tty1");
        Ok(Self {
            display: machine.display()?,
            pen: machine.spawn(&pen, Size::default(), &deadline())?,
            machine,
        })
    }

    fn write(&self, text: &str) -> Result<()> {
        Ok(self.pen.send_line_now(text, &deadline())?)
    }

    /// Starts `wait` on a blank screen, and shows the word once that has been still for so long.
    /// Gives the seconds from then to the wait's end, and the cores that were used until then.
    fn react(&self, still: Duration, wait: &(dyn Fn() -> Result<()> + Sync)) -> Result<[f64; 2]> {
        self.write(CLEAR)?;
        let word = Pattern::literal(WORD);
        (self.display).wait_for_text_gone(&word, Rect::EVERYTHING, &deadline())?;
        let qemu = self.machine.qemu_pid().context("the guest has ended")?;
        scope(|scope| {
            let waiter = scope.spawn(wait);
            let cores = process::cores_used(&[qemu, std::process::id()], still)?;
            ensure!(!waiter.is_finished(), "the wait ended on a blank screen");
            let seconds = time(|| {
                self.write(WORD)?;
                waiter.join().expect("waiting does not panic")
            })?;
            Ok([seconds, cores])
        })
    }
}

fn waits(guest: &Guest, table: &mut Table) -> Result<()> {
    let (display, word) = (&guest.display, Pattern::literal(WORD));
    let find = || display.wait_for_text(&word, Rect::EVERYTHING, &deadline());
    guest.write(&format!("{CLEAR}\n{WORD}"))?;
    let place = find()?.rect;
    let image = Image {
        name: WORD.into(),
        template: Template::from_png(&display.screenshot(&deadline())?.crop(place).to_png())?,
    };
    let for_text = || Ok(find().map(drop)?);
    let for_image = || {
        let found = display.wait_for_image(&image, ImageOptions::default(), &deadline());
        Ok(found.map(drop)?)
    };
    let waits: [(&str, &(dyn Fn() -> Result<()> + Sync)); 2] =
        [("text", &for_text), ("an image", &for_image)];
    for (name, wait) in waits {
        let mut soon = Series::new(Unit::Seconds);
        for round in 0..11 {
            // Varied pauses cannot fall into step with QEMU's timer.
            soon.add(guest.react(Duration::from_millis(200 + 7 * round), wait)?[0]);
        }
        let [late, cores] = guest.react(Duration::from_secs(10), wait)?;
        let what = format!("From a change to the end of a wait for {name}");
        table.row(what, &soon).target(AtMost(0.1));
        let late = Series::of(Unit::Seconds, late);
        let row = table.row("The same after ten still seconds", &late);
        row.target(AtMost(0.1));
        let row = table.row("CPU in those seconds", &Series::of(Unit::Cores, cores));
        row.target(AtMost(0.05));
    }
    Ok(())
}

fn typing(guest: &Guest, table: &mut Table) -> Result<()> {
    let text = String::from_iter(' '..='~') + "\n";
    let per_key = |press: &dyn Fn() -> Result<()>| {
        let reader = Command::shell("exec </dev/tty1; echo ready; head -n 1 >typed; echo taken");
        let reader = (guest.machine).spawn(&reader, Size::default(), &deadline())?;
        reader.expect(View::Text, &Printed::literal("ready"), &deadline())?;
        let seconds = time(|| {
            press()?;
            anyhow::Ok(reader.expect(View::Text, &Printed::literal("taken"), &deadline())?)
        })?;
        let typed = exec(&guest.machine, "cat typed")?;
        ensure!(typed == text, "the guest got {typed:?}");
        Ok(seconds / text.len() as f64)
    };
    let (display, delay) = (&guest.display, Duration::from_millis(35));
    let [mut ours, mut paced] = Series::several(Unit::Seconds);
    for _ in 0..3 {
        ours.sample(|| per_key(&|| Ok(display.type_text(&text, &deadline())?)));
        paced.sample(|| per_key(&|| Ok(display.type_text_paced(&text, delay, &deadline())?)));
    }
    let row = table.row("Typing one key on a Linux console", &ours);
    row.against("a fixed delay of 35 ms", &paced);
    row.target(Ratio(3.0));
    Ok(())
}

fn graphical_text(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut pages = Vec::new();
    for picture in screens::installer_pages(bench)? {
        let name = picture.file_stem().unwrap_or_default();
        let labels = bench.peer_file("installer-words").join(name);
        pages.push((fs::read_to_string(labels.with_extension("txt"))?, picture));
    }
    let missed = |read: &dyn Fn(&std::path::Path) -> Result<String>| {
        let mut count = Series::new(Unit::Count);
        let on_page = |(shown, picture): &(String, std::path::PathBuf)| {
            Ok(missed_words(shown, &read(picture)?) as f64)
        };
        count.sample(|| pages.iter().map(on_page).sum());
        count
    };
    let total: usize = pages.iter().map(|(shown, _)| words(shown).count()).sum();
    let what = format!("Missed words of {total} in the graphical installer");
    let row = table.row(what, &missed(&screens::read)).target(Ratio(2.0));
    let plain = missed(&|picture| screens::tesseract(bench, picture));
    row.against("`tesseract --psm 6`", &plain);
    Ok(())
}

/// Each word that was read accounts for at most one that is shown.
fn missed_words(shown: &str, read: &str) -> usize {
    let mut unused = Vec::from_iter(words(read));
    let is_missed = |word: &&str| {
        let place = unused.iter().position(|other| other == word);
        place.map(|place| unused.swap_remove(place)).is_none()
    };
    words(shown).filter(is_missed).count()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|character: char| !character.is_alphanumeric())).filter(|word| !word.is_empty())
}
