//! The standard modules.
//!
//! Most are registered the way a host registers its own. `math`, `regex` and the methods of
//! `Value` are called too often to copy their arguments, so the VM implements them and
//! `native.wscripti` declares them.

mod documents;
mod fs;
mod process;
mod time;
mod xml;

use std::sync::LazyLock;

pub use self::documents::Document;
use crate::host::Host;

/// Declares the prelude and the methods of the built-in types.
pub const BUILTIN: &str = include_str!("builtin.wscripti");

pub static MODULES: LazyLock<Host> = LazyLock::new(|| {
    let mut host = Host::new();
    for register in [
        documents::register,
        fs::register,
        process::register,
        time::register,
        xml::register,
    ] {
        register(&mut host);
    }
    host
});

pub fn interface() -> String {
    format!(
        "{}\n{}",
        include_str!("native.wscripti"),
        MODULES.declarations()
    )
}

/// A result whose error a script sees as text.
type Fallible<T> = Result<T, String>;

/// How long a wait blocks before it looks at the interrupt flag again.
const INTERRUPT_CHECK: std::time::Duration = std::time::Duration::from_millis(20);
