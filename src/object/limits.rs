//! How much input is read. `docs/compatibility.md` states the same limits.

use std::{
    fmt,
    io::Read,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use anyhow::{Context, Result};

/// As much as Helm lets a chart expand to.
pub const BYTES: usize = 100 << 20;
/// A node takes up to about 200 bytes in memory.
pub const NODES: usize = 3_000_000;
pub const DEPTH: usize = 100;
pub const DOCUMENTS: usize = 100_000;
pub const ALIASES: usize = 50_000;
pub const MERGE_KEYS: usize = 10_000;
pub const ALIAS_NODES: usize = 1_000_000;

/// A limit that an input is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Bytes,
    Nodes,
    Depth,
    Documents,
    Aliases,
    Anchors,
    MergeKeys,
    AliasNodes,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const WHOLE: &str = "Leave out what the package does not need";
        const SPLIT: &str = "Split the file";
        let (amount, of, remedy) = match self {
            Self::Bytes => (BYTES >> 20, "MiB for the whole input", WHOLE),
            Self::Nodes => (NODES, "YAML nodes for the whole input", WHOLE),
            Self::Depth => (DEPTH, "levels", "Nest it less deeply"),
            Self::Documents => (DOCUMENTS, "documents in a file", SPLIT),
            Self::Aliases => (ALIASES, "aliases in a file", SPLIT),
            Self::Anchors => (ALIASES, "anchors in a file", SPLIT),
            Self::MergeKeys => (MERGE_KEYS, "merge keys in a file", SPLIT),
            Self::AliasNodes => (ALIAS_NODES, "nodes in a file's anchors and aliases", SPLIT),
        };
        write!(formatter, "this is past the limit of {amount} {of}. {remedy}.")
    }
}

impl std::error::Error for Limit {}

/// What the files of one input may still take: those of a folder, or all that a spec names.
#[derive(Debug, Default)]
pub struct Allowance {
    read: AtomicUsize,
    /// Text after aliases are expanded.
    expanded: AtomicUsize,
    nodes: AtomicUsize,
}

impl Allowance {
    fn bytes_left(&self) -> usize {
        BYTES.saturating_sub(self.read.load(Relaxed))
    }

    pub fn expanded_left(&self) -> usize {
        BYTES.saturating_sub(self.expanded.load(Relaxed))
    }

    pub fn nodes_left(&self) -> usize {
        NODES.saturating_sub(self.nodes.load(Relaxed))
    }

    pub fn take_bytes(&self, bytes: u64) -> Result<(), Limit> {
        take(&self.read, bytes.try_into().unwrap_or(usize::MAX), BYTES, Limit::Bytes)
    }

    pub fn take_parsed(&self, nodes: usize, bytes: usize) -> Result<(), Limit> {
        take(&self.nodes, nodes, NODES, Limit::Nodes).and(take(&self.expanded, bytes, BYTES, Limit::Bytes))
    }
}

pub fn read_file(path: &Path, allowance: &Allowance) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    read(std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?, &name, allowance)
}

pub fn read(reader: impl Read, name: &str, allowance: &Allowance) -> Result<Vec<u8>> {
    let (mut bytes, mut reader) = (Vec::new(), reader.take(allowance.bytes_left() as u64 + 1));
    reader.read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    allowance.take_bytes(bytes.len() as u64).with_context(|| name.to_owned())?;
    Ok(bytes)
}

fn take(taken: &AtomicUsize, amount: usize, most: usize, limit: Limit) -> Result<(), Limit> {
    let before = taken.fetch_add(amount.min(most + 1), Relaxed);
    if before.saturating_add(amount) <= most { Ok(()) } else { Err(limit) }
}
