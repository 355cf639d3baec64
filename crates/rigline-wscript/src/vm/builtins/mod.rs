//! The built-in functions and methods that are written in Rust.
//!
//! They borrow their arguments and return a counted reference. On a fault they clean up nothing,
//! because the heap goes with the run.

mod callbacks;
mod collections;
mod documents;
mod math;
mod patterns;
mod prelude;
mod render;
mod strings;
mod structural;

pub use self::patterns::Patterns;
pub use self::prelude::{
    COMPARE, EQUAL, FAIL_ASSERTION, FAIL_UNWRAP, FORMAT, FORMAT_WITH, PRINT, REFUSE_KEY,
    REPORT_MISSING_KEY,
};
use super::Vm;
use super::code::{Frame, Reg};
use super::memory::{List, Table, Text, Word};
use super::trap::Outcome;
use crate::model::FnId;
use crate::template::Spec;
use crate::types::Ty;

#[derive(Clone, Copy)]
pub enum Native {
    Plain(fn(&mut Vm<'_>, Args<'_>) -> Outcome<Word>),
    /// Its result is an `Option`. Generated code branches on it, and seldom has to build one.
    Optional(OptionalFn),
}

pub type OptionalFn = fn(&mut Vm<'_>, Args<'_>) -> Outcome<Option<Word>>;

/// The implementation of a function that the built-in or standard interface declares.
pub fn find(name: &str) -> Option<Native> {
    let (owner, name) = name.split_once("::")?;
    match owner {
        "string" => strings::method(name),
        "List" => collections::list_method(name).or_else(|| callbacks::list_method(name)),
        "Map" => collections::map_method(name).or_else(|| callbacks::map_method(name)),
        "math" => math::function(name),
        "regex" => patterns::function(name),
        "Eq" => Some(EQUAL),
        "Ord" => Some(COMPARE),
        "Display" => Some(prelude::DISPLAY),
        "Value" => documents::method(name),
        _ => prelude::function(name),
    }
}

/// One place where a built-in is called.
pub struct Site {
    pub native: Native,
    pub args: Vec<(Reg, Ty)>,
    /// What is called, and with which type arguments.
    pub function: Option<FnId>,
    pub actual: Vec<Ty>,
    /// The layout of each argument, where they are formatted.
    pub specs: Vec<Spec>,
}

impl Site {
    pub fn new(native: Native, args: Vec<(Reg, Ty)>) -> Self {
        Site {
            native,
            args,
            function: None,
            actual: Vec::new(),
            specs: Vec::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Args<'s> {
    pub site: &'s Site,
    pub frame: Frame,
}

impl Args<'_> {
    #[inline(always)]
    pub fn word(self, index: usize) -> Word {
        self.frame.get(self.site.args[index].0)
    }

    pub fn typed(self, index: usize) -> (Word, Ty) {
        (self.word(index), self.site.args[index].1)
    }

    fn int(self, index: usize) -> i64 {
        self.word(index).int()
    }

    fn float(self, index: usize) -> f64 {
        self.word(index).float()
    }

    fn text(self, index: usize) -> Text {
        self.word(index).text()
    }

    fn str<'a>(self, index: usize) -> &'a str {
        self.text(index).as_str()
    }

    fn list(self, index: usize) -> List {
        self.word(index).list()
    }

    fn table<'a>(self) -> &'a mut Table {
        self.word(0).table()
    }
}

/// The part of `0..len` that lies between two positions, which may be out of range or reversed.
fn clamped(start: i64, end: i64, len: usize) -> std::ops::Range<usize> {
    let [start, end] = [start, end].map(|at| at.clamp(0, len as i64) as usize);
    start..end.max(start)
}
