//! Copies a file or folder out of the guest.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rigline_agent::tree::{Sender, TreeWriter};
use rigline_protocol::{Failure, Item, LeftOut};
use rigline_wait::Deadline;

use crate::file::below;
use crate::{Client, Error, Os};

// Both scripts list `$r` depth first, in batches. A batch is its files' modes in hex, and then
// their paths, with a NUL after the modes and after each path.
const LIST_UNIX: &str = r#"if [ -d "$r" ]; then
    cd -- "$r"
    find . -exec sh -ec 'stat -c %f "$@"; printf "\0"; printf "%s\0" "$@"' sh {} +
else
    stat -L -c %f -- "$r"; printf '\0.\0'
fi"#;
const LIST_WINDOWS: &str = r#"$out=[Console]::OpenStandardOutput()
function List($item, $path) {
    $mode = if ($path -ne '.' -and $item.Attributes -band 1024 -and $item.LinkType) { '0' }
        elseif ($item.PSIsContainer) { '41ed' } else { '81a4' }
    $b=[Text.Encoding]::UTF8.GetBytes("$mode`0$path`0"); $out.Write($b,0,$b.Length)
    if ($mode -eq '41ed') {
        foreach ($child in Get-ChildItem -Force -LiteralPath $item.FullName) { List $child "$path/$($child.Name)" }
    }
}
List (Get-Item -Force -LiteralPath $r) '.'"#;

impl Client {
    /// Copies a guest file or folder to `destination`, by the rules of [`TreeWriter`] for an
    /// untrusted sender. A folder's list of names must fit in 16 MiB.
    pub fn download(
        &mut self,
        source: &str,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<LeftOut, Error> {
        let os = self.os(deadline)?;
        let (script, separators) = match os {
            Os::Unix => (format!("r={}\n{LIST_UNIX}", os.quote(source)), &['/'][..]),
            Os::Windows => (
                format!("$r={}\n{LIST_WINDOWS}", os.quote(source)),
                &['/', '\\'][..],
            ),
        };
        let action = format!("read {source}");
        let listing = self.run_script(&action, &script, deadline)?;
        let plain_source = source.replace(separators, "/");
        let name = Path::new(&plain_source).file_name().unwrap_or_default();
        let mut writer = TreeWriter::new(destination, name, Sender::Untrusted);
        for (path, raw_mode) in
            parse(&listing).ok_or(Error::malformed("a folder's listing is damaged"))?
        {
            deadline.slice()?;
            let (place, mode) = (below(source, path), raw_mode & 0o7777);
            let path = OsString::from(path);
            match raw_mode >> 12 {
                0o04 => drop(writer.item(Item::Folder { path, mode })?),
                0o10 => self.with_file(&place?, "rb", deadline, |client, file| {
                    writer.item(Item::File { path, mode })?;
                    client.read(file, deadline, |bytes| Ok(writer.data(bytes)?))
                })?,
                0o12 => {
                    let script = format!("readlink -n -- {}", os.quote(&place?));
                    let target = OsString::from_vec(self.run_script(&action, &script, deadline)?);
                    writer.item(Item::Link { path, target })?;
                }
                _ if path.is_empty() => {
                    let reason = "it is neither a file nor a folder".into();
                    return Err(Failure::Read {
                        path: source.into(),
                        reason,
                    }
                    .into());
                }
                _ => drop(writer.item(Item::Special { path })?),
            }
        }
        Ok(writer.item(Item::End)?.unwrap_or_default())
    }
}

/// The paths, which start at the root of the copy, and their modes.
fn parse(listing: &[u8]) -> Option<Vec<(&OsStr, u32)>> {
    let (mut fields, mut items) = (
        listing.strip_suffix(b"\0")?.split(|&byte| byte == 0),
        Vec::new(),
    );
    while let Some(modes) = fields.next() {
        for mode in str::from_utf8(modes).ok()?.split_whitespace() {
            let path = fields.next()?.strip_prefix(b".")?;
            let path = OsStr::from_bytes(path.strip_prefix(b"/").unwrap_or(path));
            items.push((path, u32::from_str_radix(mode, 16).ok()?));
        }
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_name_survives_a_listing(name in "[^\0]{1,20}", mode: u32) {
            let listing = format!("41ed\n{mode:x}\n\0.\0./{name}\0");
            let expected = vec![(OsStr::new(""), 0o40755), (OsStr::new(&name), mode)];
            prop_assert_eq!(parse(listing.as_bytes()), Some(expected));
        }
    }
}
