//! A client of Vidyano servers, as a kind of session in the step language.
//!
//! From the bottom up: `http` moves bytes and keeps cookies; `model` holds records, queries and
//! menus as the server sent them, and does no I/O; `client` is the protocol; [`App`] is the stack
//! of screens; `verbs` and `subjects` are what scripts write.

mod app;
mod client;
mod http;
mod json;
mod model;
mod subjects;
mod types;
mod verbs;

use std::path::PathBuf;

use rigline_report::Diagnostic;
use rigline_steps::{Language, Name, Script};

pub use app::App;

/// The variable that names the server.
const ADDRESS_VARIABLE: &str = "app";

/// What a run is told about its app. Give it to [`rigline_steps::Runner::provide`].
#[derive(Debug, Clone, Default)]
pub struct AppOptions {
    /// The server's base URL. Without one, each `SIGN-IN` reads the variable `app`.
    pub url: Option<String>,
    /// The folder that `FILE` reads from, instead of the script's.
    pub file_root: Option<PathBuf>,
    /// Whether to accept any certificate.
    pub insecure: bool,
}

impl AppOptions {
    /// The options for a `.visc` script, whose server must be known before it starts.
    pub fn for_visc(&self, script: &Script) -> Result<Self, Diagnostic> {
        let own = script.first_literal(&Name::new(ADDRESS_VARIABLE));
        let url = self.url.clone().or(own.map(ToString::to_string));
        match script.first_need_of::<App>() {
            Some(place) if url.is_none() => Err(no_address().at(place.clone())),
            _ => Ok(Self {
                url,
                ..self.clone()
            }),
        }
    }
}

/// Adds the verbs and subjects of apps.
pub fn with_apps(language: Language) -> Language {
    (language.with(verbs::VERBS, &[])).with_vocabulary::<App>(subjects::forms(), subjects::parse)
}

fn no_address() -> Diagnostic {
    Diagnostic::new("state-not-connected", "The app's address is not known.").hint(
        "Pass --app URL, or write @app = \"https://…\"; in a .visc file that string has no holes.",
    )
}
