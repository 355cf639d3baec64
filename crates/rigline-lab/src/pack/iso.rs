//! A folder as an ISO 9660 image, with its real names in a Joliet tree.
//!
//! ```text
//! | 16 empty sectors | descriptors | for each tree: two path tables, folders | file contents |
//! ```

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const SECTOR: usize = 2048;
const FIRST_DESCRIPTOR: u32 = 16;

/// In UTF-16 units. Joliet says 64, but every reader takes what fits in a record.
const LONGEST_NAME: usize = 103;

/// 1 January 2000. A fixed date makes equal folders into equal images.
const DATE: [u8; 7] = [100, 1, 1, 0, 0, 0, 0];

/// The plain tree and the Joliet one.
const TREES: [usize; 2] = [0, 1];

#[derive(Default)]
struct Node {
    path: PathBuf,
    parent: usize,
    /// `None` for a file.
    children: Option<Vec<usize>>,
    /// For each tree: its name, its first sector and its length.
    names: [Vec<u8>; 2],
    extents: [(u32, u32); 2],
}

pub fn write(folder: &Path, label: &str, image: &Path) -> io::Result<()> {
    let mut nodes = scan(folder)?;
    let mut next = FIRST_DESCRIPTOR + 3;
    let mut allocate = |length: usize| {
        let length =
            u32::try_from(length).map_err(|_| io::Error::other("a file has 4 GiB or more"))?;
        let start = next;
        next += length.div_ceil(SECTOR as u32);
        io::Result::Ok((start, length))
    };
    let mut tables = [[(0, 0); 2]; 2];
    for tree in TREES {
        let length = path_table(&nodes, tree, false).len();
        tables[tree] = [allocate(length)?, allocate(length)?];
        for index in folders(&nodes, tree) {
            nodes[index].extents[tree] = allocate(listing(&nodes, index, tree).len())?;
        }
    }
    for node in nodes.iter_mut().filter(|node| node.children.is_none()) {
        node.extents = [allocate(node.path.metadata()?.len() as usize)?; 2];
    }

    let mut file = File::create(image)?;
    // Some readers look a little past the end.
    let sectors = next + 150;
    file.set_len(offset(sectors))?;
    for tree in TREES {
        let put = |sector, bytes: Vec<u8>| file.write_all_at(&bytes, offset(sector));
        let descriptor = descriptor(&nodes[0], tree, label, sectors, tables[tree]);
        put(FIRST_DESCRIPTOR + tree as u32, descriptor)?;
        put(tables[tree][0].0, path_table(&nodes, tree, false))?;
        put(tables[tree][1].0, path_table(&nodes, tree, true))?;
        for index in folders(&nodes, tree) {
            put(nodes[index].extents[tree].0, listing(&nodes, index, tree))?;
        }
    }
    file.write_all_at(b"\xffCD001\x01", offset(FIRST_DESCRIPTOR + 2))?;
    for node in nodes.iter().filter(|node| node.children.is_none()) {
        let (sector, length) = node.extents[0];
        file.seek(SeekFrom::Start(offset(sector)))?;
        io::copy(&mut File::open(&node.path)?.take(length.into()), &mut file)?;
    }
    Ok(())
}

fn scan(folder: &Path) -> io::Result<Vec<Node>> {
    let mut nodes = vec![Node {
        path: folder.to_owned(),
        children: Some(Vec::new()),
        names: [vec![0], vec![0]],
        ..Node::default()
    }];
    let mut parent = 0;
    while let Some(node) = nodes.get(parent) {
        let listed = node.children.as_ref().map(|_| fs::read_dir(&node.path));
        let paths = listed.transpose()?.into_iter().flatten();
        let mut paths = paths
            .map(|it| Ok(it?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let mut taken = HashSet::new();
        for path in paths {
            let (kind, name) = (path.metadata()?, path.file_name().unwrap_or_default());
            let name = name.to_string_lossy();
            if name.encode_utf16().count() > LONGEST_NAME || !(kind.is_dir() || kind.is_file()) {
                return Err(io::Error::other(format!(
                    "{} cannot go on a CD",
                    path.display()
                )));
            }
            let names = [short_name(&name, kind.is_dir(), &mut taken), utf16(&name)];
            let (children, index) = (kind.is_dir().then(Vec::new), nodes.len());
            nodes.push(Node {
                path,
                parent,
                children,
                names,
                ..Node::default()
            });
            nodes[parent].children.get_or_insert_default().push(index);
        }
        parent += 1;
    }
    Ok(nodes)
}

/// A name that DOS can read, and that no sibling has.
fn short_name(name: &str, is_folder: bool, taken: &mut HashSet<String>) -> Vec<u8> {
    let plain = |text: &str, length| -> String {
        let letter = |it: char| {
            if it.is_ascii_alphanumeric() {
                it.to_ascii_uppercase()
            } else {
                '_'
            }
        };
        text.chars().take(length).map(letter).collect()
    };
    let (stem, extension) = name
        .rsplit_once('.')
        .filter(|_| !is_folder)
        .unwrap_or((name, ""));
    let candidate = |attempt: usize| {
        let number = if attempt == 0 {
            String::new()
        } else {
            attempt.to_string()
        };
        format!(
            "{}{number}.{}",
            plain(stem, 8 - number.len()),
            plain(extension, 3)
        )
    };
    let name = (0..).map(candidate).find(|name| taken.insert(name.clone()));
    let name = name.expect("numbers do not run out");
    match is_folder {
        true => name.trim_end_matches('.').into(),
        false => format!("{name};1").into(),
    }
}

fn children(nodes: &[Node], index: usize, tree: usize) -> Vec<usize> {
    let mut children = nodes[index].children.clone().unwrap_or_default();
    children.sort_by_key(|child| &nodes[*child].names[tree]);
    children
}

/// Level by level, as a path table lists them.
fn folders(nodes: &[Node], tree: usize) -> Vec<usize> {
    let (mut folders, mut done) = (vec![0], 0);
    while let Some(&folder) = folders.get(done) {
        let children = children(nodes, folder, tree).into_iter();
        folders.extend(children.filter(|child| nodes[*child].children.is_some()));
        done += 1;
    }
    folders
}

fn path_table(nodes: &[Node], tree: usize, is_big_endian: bool) -> Vec<u8> {
    let (mut table, mut numbers) = (Vec::new(), vec![1; nodes.len()]);
    for (number, index) in (1..=u16::MAX).zip(folders(nodes, tree)) {
        numbers[index] = number;
        let node = &nodes[index];
        let (name, sector, parent) = (
            &node.names[tree],
            node.extents[tree].0,
            numbers[node.parent],
        );
        let (sector, parent) = match is_big_endian {
            true => (sector.to_be_bytes(), parent.to_be_bytes()),
            false => (sector.to_le_bytes(), parent.to_le_bytes()),
        };
        table.extend([&[name.len() as u8, 0][..], &sector, &parent, name].concat());
        table.resize(table.len().next_multiple_of(2), 0);
    }
    table
}

/// A folder's records. None crosses from one sector into the next.
fn listing(nodes: &[Node], index: usize, tree: usize) -> Vec<u8> {
    let node = &nodes[index];
    let dots = [
        record(node, &[0], tree),
        record(&nodes[node.parent], &[1], tree),
    ];
    let children = children(nodes, index, tree).into_iter();
    let named = children.map(|child| record(&nodes[child], &nodes[child].names[tree], tree));
    let mut listing = Vec::new();
    for record in dots.into_iter().chain(named) {
        if listing.len() % SECTOR + record.len() > SECTOR {
            listing.resize(listing.len().next_multiple_of(SECTOR), 0);
        }
        listing.extend(record);
    }
    listing.resize(listing.len().next_multiple_of(SECTOR), 0);
    listing
}

fn record(node: &Node, name: &[u8], tree: usize) -> Vec<u8> {
    let ((sector, length), flags) = (node.extents[tree], u8::from(node.children.is_some()) * 2);
    let middle = [flags, 0, 0, 1, 0, 0, 1, name.len() as u8];
    let mut record = [
        &[0, 0][..],
        &both(sector),
        &both(length),
        &DATE,
        &middle,
        name,
    ]
    .concat();
    record.resize(record.len().next_multiple_of(2), 0);
    record[0] = record.len() as u8;
    record
}

fn descriptor(
    root: &Node,
    tree: usize,
    label: &str,
    sectors: u32,
    tables: [(u32, u32); 2],
) -> Vec<u8> {
    let text = |text: &str, length: usize| {
        let padded = format!("{text:length$}");
        let bytes = if tree == 0 {
            padded.into()
        } else {
            utf16(&padded)
        };
        bytes[..length].to_vec()
    };
    let mut sector = vec![0; SECTOR];
    let mut put = |at: usize, bytes: &[u8]| sector[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &[1 + tree as u8]);
    put(1, b"CD001\x01");
    put(8, &text("", 32));
    put(40, &text(label, 32));
    put(80, &both(sectors));
    put(88, [&b""[..], b"%/E"][tree]); // Joliet's character set.
    put(120, &[1, 0, 0, 1, 1, 0, 0, 1, 0, 8, 8, 0]); // Volume 1 of 1, and the sector's size.
    put(132, &both(tables[0].1));
    put(140, &tables[0].0.to_le_bytes());
    put(148, &tables[1].0.to_be_bytes());
    put(156, &record(root, &[0], tree));
    put(190, &text("", 623)); // Publisher, application and the like.
    put(813, &b"0000000000000000\0".repeat(4)); // No dates.
    put(881, &[1]);
    sector
}

fn both(number: u32) -> Vec<u8> {
    [number.to_le_bytes(), number.to_be_bytes()].concat()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn offset(sector: u32) -> u64 {
    u64::from(sector) * SECTOR as u64
}
