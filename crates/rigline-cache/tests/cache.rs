//! The cache's promises: one build, no damaged entry, and no eviction of what is in use.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rigline_cache::{Cache, CacheError, Entry, Key};
use rigline_wait::Deadline;
use tempfile::TempDir;

const ENTRY_SIZE: usize = 100_000;

struct Fixture {
    cache: Cache,
    builds: AtomicU32,
    root: TempDir,
}

impl Fixture {
    fn holding(entries: usize) -> Self {
        let root = TempDir::new().unwrap();
        let capacity = entries * ENTRY_SIZE + ENTRY_SIZE / 2;
        Self {
            cache: Cache::new(root.path().to_owned(), capacity as u64),
            builds: AtomicU32::new(0),
            root,
        }
    }

    fn entry(&self, input: &str) -> Entry {
        let built = self.cache.get_or_build(&key(input), &deadline(), |folder| {
            self.builds.fetch_add(1, Ordering::Relaxed);
            fs::write(folder.join("data"), [1; ENTRY_SIZE]).map_err(|e| self.cache.error(e))
        });
        built.unwrap()
    }

    fn builds(&self) -> u32 {
        self.builds.load(Ordering::Relaxed)
    }

    fn listed(&self) -> Vec<String> {
        let entries = self.cache.list().into_iter();
        entries.map(|entry| entry.description).collect()
    }
}

fn key(input: &str) -> Key {
    Key::new("test", input).add(input).clone()
}

fn deadline() -> Deadline {
    Deadline::after(Duration::from_secs(60))
}

#[test]
fn callers_that_start_together_build_once() {
    let fixture = Fixture::holding(5);
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| fixture.entry("a"));
        }
    });
    assert_eq!(fixture.builds(), 1);
}

#[test]
fn damage_of_any_kind_causes_a_rebuild() {
    let damages: [fn(&Entry); 5] = [
        |entry| drop(File::create(entry.path("data"))),
        |entry| fs::remove_file(entry.path("data")).unwrap(),
        |entry| fs::write(entry.path("data"), [2; ENTRY_SIZE]).unwrap(),
        |entry| fs::write(entry.path("entry.json"), "{").unwrap(),
        Entry::mark_damaged,
    ];
    let fixture = Fixture::holding(5);
    for damage in damages {
        damage(&fixture.entry("a"));
        let rebuilt = fs::read(fixture.entry("a").path("data")).unwrap();
        assert_eq!(rebuilt, [1; ENTRY_SIZE]);
    }
    assert_eq!(fixture.builds(), 6);
}

#[test]
fn the_least_recently_used_idle_entry_is_evicted() {
    let fixture = Fixture::holding(3);
    let _in_use = fixture.entry("oldest");
    for input in ["used again", "idle", "used again", "new"] {
        fixture.entry(input);
    }
    assert_eq!(fixture.listed(), ["new", "used again", "oldest"]);
}

#[test]
fn a_full_disk_says_so_and_leaves_nothing() {
    let Fixture { cache, root, .. } = Fixture::holding(5);
    let failed = cache.get_or_build(&key("a"), &deadline(), |folder| {
        fs::write(folder.join("half"), "x").unwrap();
        Err(cache.error(io::ErrorKind::StorageFull.into()))
    });
    assert!(matches!(failed, Err(CacheError::Full { .. })));
    assert!(cache.list().is_empty());
    assert_eq!(root.path().join("building").read_dir().unwrap().count(), 0);
}

#[test]
fn pruning_removes_abandoned_drafts_but_no_stranger() {
    let fixture = Fixture::holding(5);
    fixture.entry("a");
    let draft = fixture
        .root
        .path()
        .join("building/base-0123456789abcdef01234567");
    let stranger = fixture.root.path().join("entries/my-notes");
    fs::create_dir(&draft).unwrap();
    fs::create_dir(&stranger).unwrap();
    assert_eq!(fixture.cache.shrink_to(0).unwrap().len(), 1);
    assert!(!draft.exists() && stranger.exists());
}

#[test]
fn a_changed_input_file_changes_the_key() {
    let fixture = Fixture::holding(5);
    let input = fixture.root.path().join("input");
    let key_now = || Key::new("test", "").add_file(&input).unwrap().clone();
    fs::write(&input, "one").unwrap();
    let build = |_: &_| Ok::<(), CacheError>(());
    (fixture.cache.get_or_build(&key_now(), &deadline(), build)).unwrap();
    assert!(fixture.cache.get(&key_now()).is_some());
    fs::write(&input, "three").unwrap();
    assert!(fixture.cache.get(&key_now()).is_none());
}
