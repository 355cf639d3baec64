//! `rigline template`.

use std::io;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use rigline::Scripts;
use rigline::lab::file::TemplateName;
use rigline::lab::{self, Host, Store, Stored};
use rigline::report::Format;

use super::{Failure, interrupt, say, table};

#[derive(Subcommand)]
pub enum Template {
    /// Build a lab file's templates into the store
    Build(Build),
    /// List the stored templates
    List,
    /// Remove a template from the store; its clones keep working
    Rm {
        /// ARCH/NAME@VERSION, or ARCH/NAME for every version
        template: TemplateName,
    },
}

#[derive(Args)]
pub struct Build {
    /// Only the template of this name
    name: Option<String>,
    /// The file that describes it, instead of the nearest lab file
    #[arg(long, short)]
    file: Option<PathBuf>,
    /// Build it as this version, instead of the file's
    #[arg(long, value_parser = parse_version)]
    version: Option<String>,
}

impl Template {
    pub fn run(self) -> Result<u8, Failure> {
        let store = Store::from_env()?;
        match self {
            Self::Build(build) => {
                let host = Scripts::new(super::engine(Format::ConsoleOnStderr, false)?).host();
                // This journal knows the file's secrets.
                let report = |it: Failure| it.report_to(host.engine.journal(), &mut io::stderr());
                return Ok(build.run(&store, &host).map_or_else(report, |()| 0));
            }
            Self::List => table(&Vec::from_iter(store.list().iter().map(row)))
                .into_iter()
                .for_each(say),
            Self::Rm { template } => {
                for removed in store.remove(&template)? {
                    say(format_args!("removed {removed}"));
                }
            }
        }
        Ok(0)
    }
}

impl Build {
    fn run(self, store: &Store, host: &Host) -> Result<(), Failure> {
        let path = self.file.or_else(|| lab::find(Path::new("")));
        let path = path.ok_or(Failure::usage(
            "there is no lab file here; name one with --file",
        ))?;
        let file = lab::validate(&std::path::absolute(path).map_err(Failure::usage)?, host)?;
        let mut templates = file.templates.clone();
        templates.retain(|it| self.name.as_ref().is_none_or(|name| *name == it.name));
        if templates.is_empty() {
            let name = self
                .name
                .map(|name| format!(" \"{name}\""))
                .unwrap_or_default();
            return Err(Failure::Usage(format!(
                "{} has no template{name}",
                file.path.display()
            )));
        }
        let cancel = interrupt::on_signals();
        for mut template in templates {
            template.version = self.version.clone().unwrap_or(template.version);
            say(format_args!(
                "built {}",
                store.build(&file, &template, host, &cancel)?
            ));
        }
        Ok(())
    }
}

/// It becomes a folder's name, by the rules for a template's.
fn parse_version(text: &str) -> Result<String, &'static str> {
    let name = format!("x86_64/name@{text}").parse::<TemplateName>();
    let version = name.ok().and_then(|name| name.version);
    version.ok_or("use letters, digits, dots and hyphens")
}

fn row(stored: &Stored) -> Vec<String> {
    let size = stored.disk.metadata().map_or(0, |disk| disk.len());
    let mut row = vec![
        stored.to_string(),
        ByteSize(size).to_string(),
        stored.template.created.clone(),
    ];
    row.extend((!stored.is_ours).then(|| "in vmlab's store".to_owned()));
    row
}
