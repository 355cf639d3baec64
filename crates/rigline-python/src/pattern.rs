//! What Python asks to be found: a text as it is, or a compiled regular expression.

use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The bits of `re`'s flags, and their letters.
const FLAGS: [(u32, char); 4] = [(2, 'i'), (8, 'm'), (16, 's'), (64, 'x')];

#[derive(FromPyObject)]
pub enum Wanted {
    #[pyo3(annotation = "str")]
    Text(String),
    #[pyo3(annotation = "re.Pattern")]
    Regex { pattern: String, flags: u32 },
}

impl Wanted {
    pub fn compile<P, E: Display>(
        &self,
        literal: fn(&str) -> P,
        regex: fn(&str) -> Result<P, E>,
    ) -> PyResult<P> {
        match self {
            Self::Text(text) if text.is_empty() => {
                Err(PyValueError::new_err("an empty text would match anything"))
            }
            Self::Text(text) => Ok(literal(text)),
            Self::Regex { pattern, flags } => {
                let set = FLAGS.iter().filter(|(bit, _)| flags & bit != 0);
                let prefix = String::from_iter(set.map(|(_, letter)| format!("(?{letter})")));
                regex(&(prefix + pattern)).map_err(|error| PyValueError::new_err(error.to_string()))
            }
        }
    }
}
