//! The `template` block, and the `template_meta` block of the store.

use super::values::{FileName, Size};
use super::{Fields, Unique, hardware, machine, unsupported};
use crate::choice::choice;
use crate::syntax::Literal;
use crate::{Entry, Image, Profiles, StoredTemplate, Template, TemplateSource};

choice! {
    enum SourceKind { Iso = "iso", Qcow2 = "qcow2", Template = "template", Scratch = "scratch", }
}

pub(super) fn templates(file: &mut Fields<'_>, profiles: &Profiles) -> Vec<Template> {
    let mut names = Unique::new();
    file.blocks("template", |fields| {
        let template = template(fields, profiles)?;
        let name = format!("{}/{}@{}", template.arch, template.name, template.version);
        let what = format!("The template name '{name}'");
        names.claim(fields, name, template.place, &what);
        Some(template)
    })
}

fn template(fields: &mut Fields<'_>, profiles: &Profiles) -> Option<Template> {
    let (name, arch, version) = (fields.label(), fields.need("arch"), fields.need("version"));
    let mut own = hardware::stated(fields, Some(profiles));
    own.profile.get_or_insert_with(|| "linux-generic".into());
    let settings = profiles.inherit(&own, None);
    let disk = fields.get("disk").map(|Size(bytes)| bytes);
    fields.require_block("source");
    let source = fields.block("source", source);
    if source == Some(TemplateSource::Scratch) {
        fields.require("disk", "because it starts from scratch");
    }
    let (registry, agent) = (fields.get("registry"), fields.get("agent").unwrap_or(true));
    let first_boot = fields
        .get("first_boot")
        .map(|path| fields.script(path, Entry::Main));
    let (provisions, nics) = (machine::provisions(fields), machine::nics(fields, None));
    let (media, disks) = (machine::media(fields), machine::disks(fields));
    unsupported::playbooks(fields);
    let unsupported = fields.take_unsupported();
    hardware::check_secure_boot(fields, &settings, arch?, true);
    let (FileName(name), FileName(version)) = name.zip(version)?;
    Some(Template {
        name,
        place: fields.place(),
        arch: arch?,
        version,
        own,
        settings,
        disk,
        source: source?,
        registry,
        first_boot,
        agent,
        provisions,
        nics,
        media,
        disks,
        unsupported,
    })
}

fn source(fields: &mut Fields<'_>) -> Option<TemplateSource> {
    let kind = fields.label();
    // Which attributes are right depends on the kind.
    fields.is_open = kind.is_none();
    match kind? {
        SourceKind::Iso => image(fields).map(TemplateSource::Iso),
        SourceKind::Qcow2 => image(fields).map(TemplateSource::Qcow2),
        SourceKind::Template => fields.need("from").map(TemplateSource::Template),
        SourceKind::Scratch => Some(TemplateSource::Scratch),
    }
}

fn image(fields: &mut Fields<'_>) -> Option<Image> {
    let (path, url) = (fields.path("path"), fields.get("url"));
    let sha256 = fields
        .get("sha256")
        .map(|digest: String| digest.to_ascii_lowercase());
    fields.require_either("path", "url");
    if let Some(path) = path {
        return Some(Image::File { path, sha256 });
    }
    let url = url?;
    fields.require("sha256", "so that the download can be checked");
    sha256.map(|sha256| Image::Url { url, sha256 })
}

pub(super) fn stored(fields: &mut Fields<'_>) -> Option<StoredTemplate> {
    fields.get::<Literal>("wscript_surface");
    let (name, arch) = (fields.label(), fields.need("arch"));
    let (version, created) = (fields.need("version"), fields.need("created"));
    let (own, disk) = (hardware::stated(fields, None), fields.get("disk"));
    let [origin, registry, sha256, first_boot_script, agent_version] = [
        "origin",
        "registry",
        "sha256",
        "first_boot_script",
        "agent_version",
    ]
    .map(|name| fields.get(name));
    Some(StoredTemplate {
        name: name?,
        arch: arch?,
        version: version?,
        created: created?,
        own,
        disk: disk.map(|Size(bytes)| bytes),
        origin,
        registry,
        sha256,
        first_boot_script,
        agent_version,
    })
}
