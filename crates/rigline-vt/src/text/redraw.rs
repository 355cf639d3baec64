//! Follows a line editor as it draws one typed line.
//!
//! Editors wrap, scroll, colour and redraw, and pad with spaces as they do. So spaces are ignored,
//! and after a cursor movement any part of the prompt and the line may come again. Output is held
//! until it is clear whether it is the echo.

use super::mark;

/// Output that stays undecided for this many times the line's length, and then some, is no echo.
const MOST_REDRAWS: usize = 64;
const INTERRUPT: char = '\x03';

/// What was typed for one line.
#[derive(Clone, Default)]
pub(super) struct Line {
    /// The characters that an editor shows, without spaces.
    pub text: String,
    pub is_entered: bool,
    /// It has keys such as Tab or the arrows, so the editor may show anything.
    is_edited: bool,
    is_interrupted: bool,
}

impl Line {
    pub fn split(keys: &str) -> impl Iterator<Item = Self> {
        keys.split_inclusive(['\r', '\n', INTERRUPT]).map(|keys| {
            let mut line = Self::default();
            let mut keys = keys.chars();
            while let Some(key) = keys.next() {
                match key {
                    '\r' | '\n' => line.is_entered = true,
                    INTERRUPT => (line.is_entered, line.is_interrupted) = (true, true),
                    ' ' | '\x04' => {}
                    '\x1b' => {
                        line.is_edited = true;
                        if matches!(keys.next(), Some('[' | 'O')) {
                            keys.find(|&last| last >= '@');
                        }
                    }
                    _ if key.is_control() => line.is_edited = true,
                    _ => line.text.push(key),
                }
            }
            if line.is_interrupted {
                line.text.push_str("^C");
            }
            line
        })
    }

    pub fn extend(&mut self, more: &Self) {
        self.text.push_str(&more.text);
        self.is_entered = more.is_entered;
        self.is_interrupted = more.is_interrupted;
        self.is_edited |= more.is_edited;
    }
}

/// What the held output turned out to be.
pub(super) enum Verdict {
    /// It was the echo, up to the part that is given back.
    Echo { then: String },
    /// It was all real.
    Output(String),
}

#[derive(Clone)]
pub(super) struct Redraw {
    pub prompt: String,
    pub line: Line,
    /// The prompt and the line, without spaces.
    target: String,
    /// Where in `target` the next character is expected.
    at: usize,
    /// How much of `target` has been on the screen.
    reach: usize,
    /// The characters since the cursor last moved.
    run: String,
    /// The run does not follow on from what was shown, as when a line scrolls sideways.
    has_skipped: bool,
    /// There is other evidence that this is an editor.
    is_sure: bool,
    has_moved: bool,
    held: String,
    /// Where `held` goes on after its first line feed, which is a wrap only if the line does.
    wrapped_at: Option<usize>,
}

impl Redraw {
    pub fn new(prompt: &str, line: &Line, is_sure: bool) -> Self {
        let start: String = prompt
            .chars()
            .filter(|&character| character > ' ')
            .collect();
        Self {
            prompt: prompt.into(),
            line: line.clone(),
            at: start.len(),
            reach: start.len(),
            target: start + &line.text,
            run: String::new(),
            has_skipped: false,
            is_sure,
            has_moved: false,
            held: String::new(),
            wrapped_at: None,
        }
    }

    pub fn extend(&mut self, more: &Line) {
        self.line.extend(more);
        self.target.push_str(&more.text);
    }

    /// Whether the echo was complete and too long to be chance.
    pub fn is_proven(&self) -> bool {
        self.reach == self.target.len() && self.shown() > 1
    }

    pub fn take(&mut self, character: char) -> Option<Verdict> {
        self.held.push(character);
        match character {
            '\n' => self.line_feed(),
            mark::EDITOR_OFF if self.is_sure || self.shown() > 0 => Some(Verdict::Echo {
                then: character.into(),
            }),
            mark::EDITOR_ON | mark::EDITOR_OFF => Some(self.give_up()),
            _ if self.held.len() > (self.target.len() + 1024) * MOST_REDRAWS => {
                Some(self.give_up())
            }
            ' ' | '\t' | mark::ENTERED => None,
            ..' ' => {
                self.has_moved = true;
                self.run.clear();
                None
            }
            _ => self.follow(character),
        }
    }

    /// No more is coming until more is typed.
    pub fn settle(&mut self) -> Option<Verdict> {
        let is_at_end = self.reach == self.target.len() || self.is_lenient();
        if is_at_end && !self.line.is_entered {
            self.is_sure |= self.is_proven();
            self.held.clear();
            self.wrapped_at = None;
            return None;
        }
        Some(self.give_up())
    }

    fn line_feed(&mut self) -> Option<Verdict> {
        let is_complete = self.reach == self.target.len()
            || (self.has_skipped && !self.run.is_empty() && self.target.ends_with(&self.run));
        let is_over = if is_complete {
            self.is_sure || self.shown() > 1 || (self.line.is_entered && !self.line.text.is_empty())
        } else if self.line.is_interrupted {
            self.shown() > 0
        } else if self.shown() == 0 || self.line.is_edited {
            self.is_lenient()
        } else {
            self.wrapped_at.get_or_insert(self.held.len());
            self.run.clear();
            return None;
        };
        Some(if is_over {
            Verdict::Echo {
                then: String::new(),
            }
        } else {
            self.give_up()
        })
    }

    fn follow(&mut self, character: char) -> Option<Verdict> {
        if self.step_from(self.at, character)
            || (self.run.is_empty() && self.step_from(self.reach, character))
        {
            let is_done = self.line.is_interrupted && self.reach == self.target.len();
            return is_done.then(|| Verdict::Echo {
                then: String::new(),
            });
        }
        if self.has_moved {
            self.run.push(character);
            if let Some(start) = self.target.find(&self.run) {
                self.at = start + self.run.len();
                self.has_skipped = start > self.reach;
                self.extend_reach();
                return None;
            }
            self.run.clear();
            // These mark a line that has scrolled.
            if matches!(character, '<' | '>' | '.') {
                return None;
            }
        }
        (self.wrapped_at.is_some() || !self.is_lenient()).then(|| self.give_up())
    }

    /// Moves past the character at `at` in the target, if that is the one that was drawn.
    fn step_from(&mut self, at: usize, drawn: char) -> bool {
        // An editor without Unicode draws a stand-in.
        let is_drawn = |&next: &char| next == drawn || (drawn == '?' && !next.is_ascii());
        let Some(next) = self.target[at..].chars().next().filter(is_drawn) else {
            return false;
        };
        self.has_skipped &= at > self.reach;
        self.at = at + next.len_utf8();
        self.run.push(next);
        self.extend_reach();
        true
    }

    fn extend_reach(&mut self) {
        if !self.has_skipped {
            self.reach = self.reach.max(self.at);
        }
    }

    /// How many bytes of the line itself have been shown.
    fn shown(&self) -> usize {
        self.reach - (self.target.len() - self.line.text.len())
    }

    /// Whether the editor is so evidently at work that all it draws on the line counts as echo.
    fn is_lenient(&self) -> bool {
        if self.is_sure {
            self.line.is_edited
                || (!self.line.text.is_empty() && (self.has_moved || self.shown() > 0))
        } else {
            (self.has_moved || self.line.is_edited) && self.shown() > 1
        }
    }

    fn give_up(&mut self) -> Verdict {
        let is_lenient = self.is_lenient();
        let mut held = std::mem::take(&mut self.held);
        if !is_lenient {
            return Verdict::Output(held);
        }
        let marks = || held.matches([mark::EDITOR_ON, mark::EDITOR_OFF]).collect();
        let then = match self.wrapped_at {
            Some(at) => held.split_off(at),
            None => marks(),
        };
        Verdict::Echo { then }
    }
}
