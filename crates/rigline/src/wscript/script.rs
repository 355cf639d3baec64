//! One compiled script, and one call into it.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use rigline_lab::{Entry, Lab};
use rigline_report::{Diagnostic, Evidence, Journal, Source, Topic};
use rigline_wscript::{
    Diagnostics, Host, IntoScript, Program, Returned, RunError, Severity, Signature, Value,
};

use super::context::{BOOT_FAILED, Context};
use super::lab::LabHandle;
use super::places::Places;
use super::records::Event;
use crate::Reads;

pub(super) struct Script {
    program: Program,
    /// The function that is called.
    entry: Signature,
}

impl Script {
    /// A script that has the function for `entry`.
    pub fn compile(host: &Host, source: &Source, entry: Entry) -> Result<Self, Vec<Diagnostic>> {
        let places = Places::starting_with(source);
        let program = build(host, source)?;
        let (name, forms, wanted): (_, &[&[&str]], _) = match entry {
            Entry::Handle => (
                "handle",
                &[&["Event", "Lab"]],
                "`fn handle(event: Event, lab: Lab)`",
            ),
            Entry::Main => (
                "main",
                &[&[], &["Lab"]],
                "`fn main()` or `fn main(lab: Lab)`",
            ),
        };
        let unfit = |message: String, location| {
            vec![
                Diagnostic::new("entry-point", message)
                    .at(location)
                    .hint(format!("Write {wanted}.")),
            ]
        };
        let Some(entry) = program.function(name) else {
            return Err(unfit(
                format!("the script has no `fn {name}`"),
                source.at(1, 1),
            ));
        };
        let types: Vec<_> = entry.params.iter().map(|param| &*param.type_name).collect();
        if !forms.contains(&types.as_slice()) {
            return Err(unfit(
                format!("rigline cannot call `{entry}`"),
                places.locate(&entry.place),
            ));
        }
        Ok(Self { program, entry })
    }

    pub fn new(program: Program, entry: Signature) -> Self {
        Self { program, entry }
    }

    pub fn takes_lab(&self) -> bool {
        !self.entry.params.is_empty()
    }

    pub fn warnings(&self, cx: &Context) -> impl Iterator<Item = Diagnostic> {
        self.program
            .warnings()
            .iter()
            .map(|found| cx.places.problem(found))
    }

    /// Records the script's files, and the places where a new file would change what it imports.
    pub fn record_files(&self, path: &Path, reads: &Reads) {
        let files = self.program.files().iter().map(|file| file.as_path());
        let files: Vec<_> = files.chain([path]).collect();
        for file in &files {
            reads.file(file);
            for module in files
                .iter()
                .filter(|it| it.extension().is_some_and(|end| end == "wscript"))
            {
                reads.file(&file.with_file_name(module.file_name().unwrap_or_default()));
            }
        }
        let real = path.canonicalize().unwrap_or_default();
        (real.ancestors().skip(1)).for_each(|folder| reads.file(&folder.join("wscript.toml")));
    }

    /// Runs the script to its end, and gives the exit code that it chose.
    pub fn call(
        &self,
        cx: &Arc<Context>,
        event: Option<&rigline_lab::Event>,
        lab: Option<&Lab>,
    ) -> Result<u8, Diagnostic> {
        let event = event.cloned().map(|it| {
            Event {
                name: it.name,
                vm: it.vm,
                data: it.data,
            }
            .into_script()
        });
        let output = Printed(lab.map_or(cx.journal(), Lab::journal));
        let mut run = self
            .program
            .run()
            .output(output)
            .interrupt(cx.cancel.flag());
        if cx.journal().shows(Topic::Evidence) {
            run = run.on_print(|place| {
                (cx.journal()).evidence(|| Evidence::Printing(cx.places.locate(&place)));
            });
        }
        let lab = lab.filter(|_| self.takes_lab());
        let lab = lab.map(|lab| LabHandle::new(cx, lab).into_script());
        let name = &self.entry.name;
        let failure = match run.call(name, event.into_iter().chain(lab).collect()) {
            Ok(Returned::Err(error)) => failure(cx, format_args!("{error} (returned by {name})")),
            // Only `main` ends a process, which keeps just the low 8 bits of its code.
            Ok(Returned::Value(Value::Int(code)) | Returned::Exit(code))
                if name != "main" && code != 0 =>
            {
                return Ok((code as u8).max(1));
            }
            Ok(returned) => return Ok(returned.exit_code()),
            Err(RunError::Fault(fault)) => cx.places.fault(cx.source.path(), &fault),
            Err(other) => failure(cx, other),
        };
        let failure = with_evidence(failure, cx.last_error.lock().take());
        Err(failure.or_at(&cx.places.locate(&self.entry.place)))
    }
}

pub(super) fn build(host: &Host, source: &Source) -> Result<Program, Vec<Diagnostic>> {
    let compiled = with_vmlab(
        source,
        |text| host.compile_source(source.path(), text),
        |it| it.as_ref().err(),
    );
    compiled.map_err(|found| errors(&found, &Places::starting_with(source)))
}

/// Builds a script, a second time if it uses `vmlab::` without importing it, as vmlab's own
/// examples do. The import goes last, so that no place moves.
pub(super) fn with_vmlab<T>(
    source: &Source,
    build: impl Fn(&str) -> T,
    problems: fn(&T) -> Option<&Diagnostics>,
) -> T {
    let built = build(source.text());
    let lacks_import = (problems(&built).into_iter().flat_map(Diagnostics::iter))
        .any(|problem| problem.code == "module-not-imported" && problem.title.contains("`vmlab`"));
    if lacks_import {
        build(&format!("{}\nuse vmlab\n", source.text()))
    } else {
        built
    }
}

pub(super) fn failure(cx: &Context, words: impl Display) -> Diagnostic {
    failure_of(cx.source.path(), words)
}

pub(super) fn failure_of(script: impl Display, words: impl Display) -> Diagnostic {
    Diagnostic::new("script-failed", format!("script failed: {script}: {words}"))
}

/// A failure that quotes the latest error of a host call shows what that call saw.
fn with_evidence(failure: Diagnostic, cause: Option<Diagnostic>) -> Diagnostic {
    let is_quoted = |cause: &Diagnostic| {
        let escaped = cause.message.escape_debug().to_string();
        failure.message.contains(&cause.message) || failure.message.contains(&escaped)
    };
    let Some(cause) = cause.filter(is_quoted) else {
        return failure;
    };
    Diagnostic {
        kind: if cause.kind == BOOT_FAILED {
            BOOT_FAILED
        } else {
            failure.kind
        },
        location: failure.location.or(cause.location),
        hint: cause.hint,
        attachments: failure
            .attachments
            .into_iter()
            .chain(cause.attachments)
            .collect(),
        ..failure
    }
}

fn errors(found: &Diagnostics, places: &Places) -> Vec<Diagnostic> {
    let errors = found.iter().filter(|it| it.severity == Severity::Error);
    errors.map(|error| places.problem(error)).collect()
}

/// Passes what a script prints to the journal. The language writes whole texts.
struct Printed<'a>(&'a Journal);

impl Write for Printed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.output(String::from_utf8_lossy(bytes));
        self.0
            .lost_output()
            .map_or(Ok(bytes.len()), |cause| Err(cause.into()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
