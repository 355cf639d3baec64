//! Names of variables and sessions.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

const RESERVED: [&str; 4] = ["session", "initial", "user", "application"];

const SECRET_WORDS: [&str; 10] = [
    "password",
    "passwd",
    "pwd",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "credential",
    "auth",
];

/// The shell's working folders. Masking them would cover the start of most paths.
const FOLDER_VARIABLES: [&str; 2] = ["PWD", "OLDPWD"];

/// A name without its `@`. Names that differ only in case are equal.
#[derive(Debug, Clone)]
pub struct Name {
    spelling: Arc<str>,
    lowercase: Arc<str>,
    is_secret: bool,
}

impl Name {
    /// The name with this spelling.
    pub fn new(spelling: &str) -> Self {
        let lowercase = spelling.to_lowercase();
        Self {
            spelling: spelling.into(),
            is_secret: SECRET_WORDS.iter().any(|word| lowercase.contains(word)),
            lowercase: lowercase.into(),
        }
    }

    /// The name of an environment variable.
    pub fn in_environment(spelling: &str) -> Self {
        let mut name = Self::new(spelling);
        name.is_secret &= !FOLDER_VARIABLES.contains(&spelling);
        name
    }

    /// The name as the script spells it.
    pub fn as_str(&self) -> &str {
        &self.spelling
    }

    /// Whether values of this name are masked in reports.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }

    /// Whether an attribute or argument of this name holds a secret. An author is none.
    pub fn is_secret_field(name: &str) -> bool {
        let name = name.to_lowercase();
        let is_author = name.contains("author") && !name.contains("authorization");
        (SECRET_WORDS.iter()).any(|&word| name.contains(word) && !(word == "auth" && is_author))
    }

    /// Whether it is one of the scopes, which no script can bind.
    pub fn is_reserved(&self) -> bool {
        RESERVED.contains(&&*self.lowercase)
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.lowercase == other.lowercase
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.lowercase.hash(state);
    }
}
