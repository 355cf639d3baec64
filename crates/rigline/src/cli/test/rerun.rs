//! The command that runs a failed test again.

use std::os::unix::ffi::OsStrExt;

use rigline::report::Journal;
use rigline::steps::Name;
use rigline::suite::Test;

/// The flags that shape a test's result, and so are in the command that runs it again.
const REPEATED_FLAGS: &[&str] = &[
    "--var",
    "--env-prefix",
    "--env-file",
    "--seed",
    "--now",
    "--mode",
    "--timeout",
    "--program",
    "--on",
    "--error-pattern",
    "--break-key",
    "--run-command",
];

/// The command that runs one test as this run did, without any secret.
pub fn rerun(test: &Test) -> String {
    let mut name = test.file.as_os_str().as_bytes().to_vec();
    if name.starts_with(b"-") {
        name.splice(..0, *b"./");
    }
    name.extend(
        test.function
            .iter()
            .flat_map(|it| "::".bytes().chain(it.bytes())),
    );
    let (mut words, secrets) = (Vec::new(), Journal::default());
    let mut arguments = std::env::args_os().map(|it| it.to_string_lossy().into_owned());
    while let Some(argument) = arguments.next() {
        let (flag, value) = match argument.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None => (&*argument, None),
        };
        if REPEATED_FLAGS.contains(&flag) {
            let value = value.or_else(|| arguments.next()).unwrap_or_default();
            let value = match value.split_once('=') {
                Some((name, secret)) if Name::new(name).is_secret() => {
                    secrets.mask(secret);
                    format!("{name}=***")
                }
                _ => value,
            };
            words.extend([flag.to_owned(), value]);
        }
    }
    let flags = words
        .iter()
        .map(|word| format!(" {}", quoted(secrets.redact(word).as_bytes())));
    format!("rigline test {}{}", quoted(&name), String::from_iter(flags))
}

/// What cannot be printed is written in the shell's `$'…'`.
fn quoted(word: &[u8]) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-./:=@+,".contains(character);
    match str::from_utf8(word) {
        Ok(text) if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
        Ok(text) if !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", word.escape_ascii()),
    }
}
