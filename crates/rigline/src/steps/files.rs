//! The verbs that copy files.

use std::fs;
use std::path::{Path, PathBuf};

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Parsed, Verb};

use super::session::{MachineSession, failed};

pub(super) const VERBS: &[Verb] = &[
    Verb {
        syntax: "UPLOAD path TO path",
        summary: "Copies a file or folder from the host to the machine.",
        statement_type: "UploadStmt",
        parse: upload,
    },
    Verb {
        syntax: "DOWNLOAD path TO path",
        summary: "Copies a file or folder from the machine to the host.",
        statement_type: "DownloadStmt",
        parse: download,
    },
];

fn upload(args: &mut Args) -> Result<Action, Diagnostic> {
    let (source, destination) = two_paths(args)?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let (source, destination) = (cx.get(&source)?, cx.get(&destination)?);
        (session
            .machine
            .upload(&cx.folder().join(source), &destination, cx.deadline()))
        .map_err(failed)
    }))
}

fn download(args: &mut Args) -> Result<Action, Diagnostic> {
    let (source, destination) = two_paths(args)?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let (source, destination) = (cx.get(&source)?, cx.get(&destination)?);
        (session
            .machine
            .download(&source, &cx.folder().join(destination), cx.deadline()))
        .map_err(failed)
    }))
}

fn two_paths(args: &mut Args) -> Result<(Parsed<PathBuf>, Parsed<PathBuf>), Diagnostic> {
    let checked = |path: &str| match path.split('/').next() {
        Some("~") => Err("no shell expands the ~ here, so write the folder out"),
        _ if path.is_empty() => Err("it is empty"),
        _ => Ok(PathBuf::from(path)),
    };
    let source = args.parsed("the path to copy", checked)?;
    args.expect_keyword("TO")?;
    Ok((source, args.parsed("the path to copy to", checked)?))
}

/// Writes a file on the host, and makes the folders that lead to it.
pub(super) fn save(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    let made = path.parent().map(fs::create_dir_all).transpose();
    made.and_then(|_| fs::write(path, content))
        .map_err(|error| {
            Diagnostic::new(
                "resolve-file",
                format!("Cannot write {}: {error}.", path.display()),
            )
        })
}
