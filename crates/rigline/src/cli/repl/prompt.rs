//! The line editor, with its completion.

use std::io::{self, IsTerminal};

use rigline::report::Journal;
use rigline::steps::{self, Language, Runner};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::COMMANDS;
use super::history::Kept;

const MOST_LINES: usize = 1000;

pub(super) struct Prompt {
    editor: Editor<Words, FileHistory>,
    /// Piped lines are not kept.
    kept: Option<Kept>,
}

/// What can be completed now.
struct Words {
    language: Language,
    live: Vec<String>,
    variables: Vec<String>,
}

impl Prompt {
    pub fn new() -> rustyline::Result<Self> {
        let config = Config::builder().completion_type(CompletionType::List);
        let config = config
            .auto_add_history(true)
            .max_history_size(MOST_LINES)?
            .build();
        let mut editor = Editor::with_config(config.clone())?;
        let kept = Kept::new(config).filter(|_| io::stdin().is_terminal());
        // A history that is absent or unreadable is an empty one.
        drop(kept.as_ref().map(|kept| editor.load_history(&kept.path)));
        Ok(Self { editor, kept })
    }

    /// The next line, unless the input has ended. Ctrl-C gives an empty one.
    pub fn read(&mut self, runner: &mut Runner) -> rustyline::Result<Option<String>> {
        self.editor.set_helper(Some(Words {
            language: steps::language(),
            live: runner.live_names(),
            variables: runner
                .variables()
                .map(|(name, _)| name.to_string())
                .collect(),
        }));
        match self.editor.readline("visc> ") {
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            line => line.map(Some),
        }
    }

    /// A history that cannot be written is no reason to stop.
    pub fn remember(&mut self, line: &str, journal: &Journal) {
        drop(self.kept.as_mut().map(|kept| kept.add(line, journal)));
    }
}

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..at].trim_end_matches(in_word);
        let typed = line[before.len()..at].to_lowercase();
        let verbs = self.language.verbs().iter();
        let mut words: Vec<&str> = match before.split_whitespace().next() {
            None => {
                let commands = COMMANDS
                    .iter()
                    .flat_map(|(syntax, _)| syntax.split(' ').next());
                verbs.map(|verb| verb.name()).chain(commands).collect()
            }
            Some(_) if before.ends_with("{{") => {
                self.variables.iter().map(String::as_str).collect()
            }
            Some(first) => {
                let asserts = ["EXPECT", "REQUIRES"]
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(first));
                let own = verbs
                    .filter(|verb| verb.name().eq_ignore_ascii_case(first))
                    .map(|verb| verb.syntax);
                let subjects = self.language.subject_forms().map(|(syntax, _)| syntax);
                let operators = ["CONTAINS MATCHES IS NOT NULL"];
                let syntaxes = own.chain(subjects.chain(operators).filter(|_| asserts));
                let keywords = syntaxes.flat_map(|syntax| syntax.split(|it| !in_word(it)));
                // A syntax has its keywords with capitals, and its blanks to fill in without.
                let keywords = keywords.filter(|it| {
                    it.starts_with(char::is_uppercase) && !it.eq_ignore_ascii_case(first)
                });
                let keywords = keywords.map(|it| it.trim_end_matches("property"));
                keywords
                    .chain(self.live.iter().map(String::as_str))
                    .collect()
            }
        };
        words.retain(|word| {
            word.to_lowercase().starts_with(&typed) && !word.contains(char::is_control)
        });
        words.sort_unstable();
        words.dedup();
        let is_quoted = before.ends_with('"');
        let written = |word: &str| match is_quoted || word.chars().all(in_word) {
            true => word.into(),
            false => format!("{word:?}"),
        };
        Ok((before.len(), words.into_iter().map(written).collect()))
    }
}

fn in_word(character: char) -> bool {
    character.is_alphanumeric() || "-_.:@".contains(character)
}

impl rustyline::Helper for Words {}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
