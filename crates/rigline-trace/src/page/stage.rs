//! Plays a recording, and says what each terminal and display showed at each step.

use std::sync::Arc;

use indexmap::IndexSet;
use rigline_pty::Size;
use rigline_report::{Mark, Reel};
use rigline_vt::Replay;
use serde::Serialize;

use super::masking::Censor;
use super::pictures::Pictures;
use super::terminals::Terminals;
use crate::film::Still;
use crate::step::{Exhibit, TerminalName};

/// How many terminals and displays are followed at once. The one that was quiet longest goes.
const MOST_ACTORS: usize = 32;

#[derive(Serialize)]
pub(super) struct Stage<'a> {
    views: IndexSet<View>,
    #[serde(flatten)]
    terminals: Terminals,
    #[serde(flatten)]
    pub pictures: Pictures,
    /// The one that changed last is last.
    #[serde(skip)]
    actors: Vec<Actor>,
    #[serde(skip)]
    censor: Censor<'a>,
}

/// What a terminal or a display showed.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct View {
    role: Role,
    machine: String,
    /// The index of a screen or a picture; `None` if it is left out.
    content: Option<usize>,
    /// A box, and whether it is a match.
    #[serde(skip_serializing_if = "Option::is_none")]
    mark: Option<([usize; 4], bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Screen,
    Terminal,
    Console,
}

/// A terminal or a display.
struct Actor {
    role: Role,
    machine: String,
    body: Body,
    /// What it was last drawn as, unless it has changed since.
    content: Option<usize>,
    mark: Option<Mark>,
    has_news: bool,
}

enum Body {
    Terminal(u64, Box<Replay>, Size),
    Display(Arc<Still>),
}

impl<'a> Stage<'a> {
    pub fn new(censor: Censor<'a>) -> Self {
        Self {
            views: IndexSet::new(),
            terminals: Terminals::default(),
            pictures: Pictures::default(),
            actors: Vec::new(),
            censor,
        }
    }

    pub fn play(&mut self, exhibits: &[Exhibit]) {
        for exhibit in exhibits {
            let actor = match exhibit {
                Exhibit::Output(name, reel) => self.terminal(name, reel),
                Exhibit::Screen(machine, still, mark) => self.display(machine, still, *mark),
                _ => continue,
            };
            if self.actors.len() == MOST_ACTORS {
                self.actors.remove(0);
            }
            self.actors.push(actor);
        }
    }

    /// Ends a step. Of a machine's terminals it shows those with news, or else the latest.
    pub fn views(&mut self, is_needed: bool) -> Vec<usize> {
        let mut shown: Vec<usize> = Vec::new();
        for actor in self.actors.iter_mut().rev() {
            let is_rival = |view: &View| view.role == actor.role && view.machine == actor.machine;
            let has_rival = shown.iter().any(|&index| is_rival(&self.views[index]));
            if !std::mem::take(&mut actor.has_news) && has_rival {
                continue;
            }
            actor.content = actor.content.or_else(|| match &mut actor.body {
                Body::Terminal(_, replay, size) => {
                    self.terminals.draw(replay, *size, self.censor, is_needed)
                }
                Body::Display(still) => self.pictures.still(still, self.censor, is_needed),
            });
            let view = View {
                role: actor.role,
                machine: actor.machine.clone(),
                content: actor.content,
                mark: actor.mark.take().map(|mark| (mark.rect, mark.is_match)),
            };
            shown.push(self.views.insert_full(view).0);
        }
        shown
    }

    fn terminal(&mut self, name: &TerminalName, reel: &Reel) -> Actor {
        let (cols, rows) = reel.size;
        let size = Size { cols, rows };
        let earlier =
            self.take(|actor| matches!(actor.body, Body::Terminal(id, ..) if id == name.id));
        let mut replay = match earlier.map(|actor| actor.body) {
            Some(Body::Terminal(_, replay, _)) if !reel.starts_afresh => replay,
            _ => Box::new(Replay::new(size)),
        };
        replay.output(size, &reel.bytes);
        let role = if name.is_console {
            Role::Console
        } else {
            Role::Terminal
        };
        self.actor(role, &name.machine, Body::Terminal(name.id, replay, size))
    }

    fn display(&mut self, machine: &str, still: &Arc<Still>, mark: Option<Mark>) -> Actor {
        let actor = self.actor(Role::Screen, machine, Body::Display(Arc::clone(still)));
        let earlier = self.take(|it| it.role == Role::Screen && it.machine == actor.machine);
        match earlier {
            Some(Actor {
                body: Body::Display(old),
                content,
                mark: old_mark,
                ..
            }) if old.is_same_as(still) => Actor {
                content,
                mark: mark.or(old_mark),
                ..actor
            },
            _ => Actor { mark, ..actor },
        }
    }

    fn actor(&self, role: Role, machine: &str, body: Body) -> Actor {
        Actor {
            role,
            machine: self.censor.text(machine),
            body,
            content: None,
            mark: None,
            has_news: true,
        }
    }

    fn take(&mut self, is_it: impl Fn(&Actor) -> bool) -> Option<Actor> {
        let index = self.actors.iter().position(is_it)?;
        Some(self.actors.remove(index))
    }
}
