//! Templates: how one is built, and what the store keeps about it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rigline_report::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::problems::invalid;
use crate::syntax::quote;
use crate::{Arch, ExtraDisk, Loader, Media, Nic, Place, Script, Settings, Unsupported, read};

/// A `template` block.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// Safe as a file name.
    pub name: String,
    /// Where the block starts.
    pub place: Place,
    /// The processor.
    pub arch: Arch,
    /// Safe as a file name. The store appends a build number.
    pub version: String,
    /// The hardware that the block states. The profile is `linux-generic` unless it names one.
    pub own: Settings,
    /// The same over its profile: what the build runs on.
    pub settings: Settings,
    /// The size of its disk in bytes.
    pub disk: Option<u64>,
    /// What the build starts from.
    pub source: TemplateSource,
    /// Where it is published.
    pub registry: Option<String>,
    /// Stored with the template, and run once in each clone.
    pub first_boot: Option<Script>,
    /// Whether the build installs an agent.
    pub agent: bool,
    /// In the file's order.
    pub provisions: Vec<Script>,
    /// All are on the built-in NAT segment.
    pub nics: Vec<Nic>,
    /// Folders to pack into images for the build.
    pub media: Vec<Media>,
    /// Disks besides the first.
    pub disks: Vec<ExtraDisk>,
    /// What keeps it from being built.
    pub unsupported: Vec<Unsupported>,
}

/// What a build starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TemplateSource {
    /// An installer, and an empty disk.
    Iso(Image),
    /// A disk image.
    Qcow2(Image),
    /// Another template.
    Template(TemplateName),
    /// An empty disk.
    Scratch,
}

/// Where an image comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Image {
    /// A file of the host.
    File {
        /// The file.
        path: PathBuf,
        /// Its digest in lower case, if one is given.
        sha256: Option<String>,
    },
    /// A download.
    Url {
        /// The address.
        url: String,
        /// Its digest in lower case, as written. Check its form before using it as a file name.
        sha256: String,
    },
}

/// `<arch>/<name>[@<version>]`. The name and the version are safe as file names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TemplateName {
    /// The processor.
    pub arch: Arch,
    /// The name.
    pub name: String,
    /// With none, the newest.
    pub version: Option<String>,
}

/// The `template.wcl` beside a stored disk. Its `Display` form is the text of that file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredTemplate {
    /// The name.
    pub name: String,
    /// The processor.
    pub arch: Arch,
    /// With its build number.
    pub version: String,
    /// When it was built, in the form of RFC 3339.
    pub created: String,
    /// The hardware that its block stated, for [`Profiles::inherit`](crate::Profiles::inherit).
    pub own: Settings,
    /// The size of its disk in bytes.
    pub disk: Option<u64>,
    /// What it was built from.
    pub origin: Option<String>,
    /// Where it is published.
    pub registry: Option<String>,
    /// The disk's digest.
    pub sha256: Option<String>,
    /// The text of the script that each clone runs once.
    pub first_boot_script: Option<String>,
    /// The version of the agent in it, if there is one.
    pub agent_version: Option<String>,
}

impl StoredTemplate {
    /// Reads a `template.wcl`.
    pub fn load(path: &Path, loader: &dyn Loader) -> Result<Self, Vec<Diagnostic>> {
        read::stored_template(path, loader)
    }
}

impl fmt::Display for StoredTemplate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| quote(&value.to_string()))
        }
        fn bare(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        let own = &self.own;
        let arguments = own.qemu_args.as_ref().map(|arguments| {
            format!(
                "[{}]",
                Vec::from_iter(arguments.iter().map(|a| quote(a))).join(", ")
            )
        });
        let attributes = [
            ("arch", text(Some(self.arch))),
            ("version", text(Some(&self.version))),
            ("created", text(Some(&self.created))),
            ("profile", text(own.profile.as_ref())),
            ("cpus", bare(own.cpus)),
            ("memory", bare(own.memory)),
            ("disk", bare(self.disk)),
            ("firmware", text(own.firmware)),
            ("secure_boot", bare(own.secure_boot)),
            ("tpm", bare(own.tpm)),
            ("display", text(own.display.as_ref())),
            ("nested", bare(own.nested)),
            ("gui", bare(own.gui)),
            ("qemu_args", arguments),
            ("origin", text(self.origin.as_ref())),
            ("registry", text(self.registry.as_ref())),
            ("sha256", text(self.sha256.as_ref())),
            ("first_boot_script", text(self.first_boot_script.as_ref())),
            ("agent_version", text(self.agent_version.as_ref())),
        ];
        writeln!(formatter, "import <vmlab-meta.wcl>\n")?;
        writeln!(formatter, "template_meta {} {{", quote(&self.name))?;
        for (name, value) in attributes {
            value.map_or(Ok(()), |value| writeln!(formatter, "  {name} = {value}"))?;
        }
        writeln!(formatter, "}}")
    }
}

impl FromStr for TemplateName {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let (arch, rest) = text.split_once('/').ok_or_else(|| {
            invalid(format!("'{text}' does not name a template."))
                .hint("Write <arch>/<name> or <arch>/<name>@<version>, as in x86_64/debian-13.")
                .suggesting(text, ["default", "scratch"])
        })?;
        let (name, version) = rest
            .split_once('@')
            .map_or((rest, None), |(n, v)| (n, Some(v)));
        Ok(Self {
            arch: arch.parse()?,
            name: read::file_name(name)?,
            version: version.map(read::file_name).transpose()?,
        })
    }
}

impl fmt::Display for TemplateName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.arch, self.name)?;
        (self.version.iter()).try_for_each(|version| write!(formatter, "@{version}"))
    }
}
