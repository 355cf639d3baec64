//! What a subject's parse function returns.

use rigline_report::Diagnostic;

use crate::session::{AnySession, Kind};
use crate::{Check, Context, Expr, Failure, Operator, Session, Value};

/// How a subject is looked at in the active session.
///
/// An error from it fails `EXPECT` and `REQUIRES` alike, so a dead machine never makes a run
/// skip. Return [`Failure::unavailable`] if the session is sound and has no such value.
pub struct Probe {
    pub(crate) kind: Kind,
    pub(crate) flags: &'static [&'static str],
    pub(crate) label: Option<String>,
    pub(crate) comparison: Option<(Operator, Option<Expr>)>,
    pub(crate) look: Look,
}

type Look = Box<dyn Fn(&mut dyn AnySession, &mut Context, &Check) -> Result<Seen, Failure>>;

impl Probe {
    /// A subject that has one value now, which the core compares.
    pub fn settled<S: Session>(
        read: impl Fn(&mut S, &mut Context) -> Result<Value, Failure> + 'static,
    ) -> Self {
        Self::live(move |session, cx, check| Ok(Seen::judging(check, read(session, cx)?)))
    }

    /// A subject that waits until the check holds or [`Context::deadline`] passes. A settled
    /// subject can use this too, to attach evidence to a miss.
    pub fn live<S: Session>(
        wait: impl Fn(&mut S, &mut Context, &Check) -> Result<Seen, Failure> + 'static,
    ) -> Self {
        Self {
            kind: Kind::of::<S>(),
            flags: &[],
            label: None,
            comparison: None,
            look: Box::new(move |session, cx, check| wait(session.downcast(), cx, check)),
        }
    }

    /// Makes the subject take `IS [NOT] flag`, such as `VISIBLE`, and no other operator.
    pub fn flags(mut self, flags: &'static [&'static str]) -> Self {
        self.flags = flags;
        self
    }

    /// For a subject that has read its own operator and value. Messages call it `label`.
    pub fn comparing(mut self, label: String, operator: Operator, expected: Option<Expr>) -> Self {
        self.label = Some(label);
        self.comparison = Some((operator, expected));
        self
    }
}

/// Whether a check held, and what there was to see if not.
#[derive(Debug)]
pub struct Seen(pub(crate) Option<Miss>);

#[derive(Debug)]
pub(crate) struct Miss {
    pub(crate) actual: Value,
    /// Its message is what follows the sentence that the core writes.
    pub(crate) diagnostic: Diagnostic,
}

impl Seen {
    /// The check holds.
    pub fn held() -> Self {
        Self(None)
    }

    /// The check does not hold, and `actual` was there instead.
    pub fn missed(actual: impl Into<Value>) -> Self {
        Self(Some(Miss {
            actual: actual.into(),
            diagnostic: Diagnostic::new("assert-failed", ""),
        }))
    }

    /// Held or missed, as `check` finds `actual`.
    pub fn judging(check: &Check, actual: Value) -> Self {
        if check.holds(&actual) {
            Self::held()
        } else {
            Self::missed(actual)
        }
    }

    /// Adds a sentence to a miss, such as "The program exited with code 1."
    pub fn because(self, sentence: impl AsRef<str>) -> Self {
        self.amend(|mut diagnostic| {
            diagnostic.message.extend([" ", sentence.as_ref()]);
            diagnostic
        })
    }

    /// Adds evidence to a miss.
    pub fn attach(self, label: &str, text: impl Into<String>) -> Self {
        self.amend(|diagnostic| diagnostic.attach(label, text))
    }

    /// Says what would fix a miss.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.amend(|diagnostic| diagnostic.hint(hint))
    }

    fn amend(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.map(|miss| Miss {
            diagnostic: change(miss.diagnostic),
            ..miss
        }))
    }
}
