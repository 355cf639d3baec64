//! Lab files: from text to a checked, typed model. All reading goes through a [`Loader`].
//!
//! [`find`] locates the file and [`check`] reads it. The [`Report`] holds every problem, the
//! scripts that the caller must type-check, the secrets to mask, and the [`LabFile`] if it is sound.
//!
//! ```
//! use std::collections::BTreeMap;
//! use std::path::{Path, PathBuf};
//!
//! let text = r#"
//!     import <vmlab.wcl>
//!     lab "shop" {
//!       segment "back" { subnet = "10.7.0.0/24" }
//!       vm "db"  { template = "default" nic { segment = "back" } provision "seed.ws" { } }
//!       vm "web" { template = "default" nic { segment = "back" } depends_on = ["db"] }
//!     }"#;
//! let files = BTreeMap::from([(PathBuf::from("/shop/vmlab.wcl"), text)]);
//!
//! let path = rigline_labfile::find(Path::new("/shop/tests"), &files).unwrap();
//! let report = rigline_labfile::check(&path, &files);
//! assert_eq!(report.scripts[0].path, Path::new("/shop/seed.ws"));
//!
//! let lab = report.file.unwrap().lab.unwrap();
//! let waves = lab.start_order(&["web"])?;
//! assert_eq!((waves[0].machines[0].name.as_str(), waves[0].steps.len()), ("db", 1));
//! assert_eq!(lab.network().nics("web")[0].address.to_string(), "10.7.0.3/24");
//! # Ok::<(), rigline_report::Diagnostic>(())
//! ```
//!
//! To bring a lab up: refuse it if [`LabFile::refusals`] has any, start [`Lab::network`], go
//! through [`Lab::start_order`], then add [`Lab::forwards`].
//!
//! Every host path in the model is already joined to the folder of the path that [`check`] was
//! given. Whether it exists is for the caller to find out.

mod choice;
mod file;
mod hardware;
mod lab;
mod limits;
mod loader;
mod machine;
mod order;
mod problems;
mod read;
mod syntax;
mod template;

pub use file::{Entry, LabFile, Place, Report, Script, Unsupported, check};
pub use hardware::{
    AgentTransport, Arch, DiskBus, Firmware, Hardware, InputTransport, Profiles, Settings,
};
pub use lab::{EVENTS, Handler, Lab, LabForward, Segment};
pub use loader::{Disk, FILE_NAMES, Loader, find};
pub use machine::{
    Boot, Container, ContainerMode, ExtraDisk, Guest, Healthcheck, Kind, Login, Machine, Media,
    MediaKind, Nic, Share, ShareTransport, Vm, Volume, VolumeSource,
};
pub use order::Wave;
pub use template::{Image, StoredTemplate, Template, TemplateName, TemplateSource};
