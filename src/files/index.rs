//! The list of what was generated into a folder, so that nothing else is ever replaced or removed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::Path,
};

use anyhow::{Result, bail};

use super::{Files, disk::read_inside, paths};
use crate::object::digest;

pub const INDEX: &str = ".dunnage-files";

const HEADER: &str = "# dunnage/files/v2: the files that `dunnage generate` wrote here. Commit it with them.";

/// By path, the digests of what dunnage put there. During a write a path has two, the old and the new. Version 1 of
/// the format recorded none.
#[derive(Default)]
pub struct Index(BTreeMap<String, BTreeSet<String>>);

impl Index {
    pub fn of(files: &Files) -> Self {
        let mut index = Self::default();
        files.iter().for_each(|(path, content)| index.record(path, content));
        index
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let Some(bytes) = read_inside(folder, INDEX)? else { return Ok(Self::default()) };
        let (text, file) = (String::from_utf8_lossy(&bytes), folder.join(INDEX));
        let version =
            text.strip_prefix("# dunnage/files/v").and_then(|rest| rest.split(':').next()?.parse::<u32>().ok());
        let damaged = |line: usize| {
            anyhow::anyhow!(
                "{}:{line}: the list of generated files is damaged, as by a merge conflict. Restore it; or delete it \
                 and the generated folders beside it, and run this again",
                file.display()
            )
        };
        let parse = match version {
            Some(1) => entry_v1,
            Some(2) => entry_v2,
            Some(3..) => bail!("{} is from a newer dunnage: upgrade dunnage", file.display()),
            _ => return Err(damaged(1)),
        };
        let mut index = Self::default();
        for (number, line) in (1..).zip(text.lines()).skip(1).filter(|(_, line)| !line.is_empty()) {
            let (path, digest) =
                parse(line).filter(|(path, _)| paths::fault(path).is_none()).ok_or_else(|| damaged(number))?;
            index.0.entry(path).or_default().extend(digest);
        }
        Ok(index)
    }

    pub fn record(&mut self, path: &str, content: &[u8]) {
        self.0.entry(path.to_owned()).or_default().insert(fingerprint(content));
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn lists(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn is_edited(&self, path: &str, content: &[u8]) -> bool {
        self.0.get(path).is_some_and(|digests| !digests.is_empty() && !digests.contains(&fingerprint(content)))
    }
}

impl fmt::Display for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{HEADER}")?;
        for (path, digests) in &self.0 {
            digests.iter().try_for_each(|digest| writeln!(formatter, "{digest}  {path}"))?;
        }
        Ok(())
    }
}

/// Version 1 holds a path as the spec spelt it.
fn entry_v1(line: &str) -> Option<(String, Option<String>)> {
    Some((paths::plain(line), None)).filter(|_| !line.starts_with('/'))
}

fn entry_v2(line: &str) -> Option<(String, Option<String>)> {
    let (digest, path) = line.split_once("  ")?;
    let is_digest = digest.len() == 64 && digest.chars().all(|c| c.is_ascii_hexdigit());
    is_digest.then(|| (path.to_owned(), Some(digest.to_owned())))
}

/// SHA-256 with CRLF read as LF, because a git checkout that changes line ends is no edit.
pub fn fingerprint(content: &[u8]) -> String {
    if !content.contains(&b'\r') {
        return digest::sha256(content);
    }
    let mut plain = Vec::with_capacity(content.len());
    for (at, byte) in content.iter().enumerate() {
        if !content[at..].starts_with(b"\r\n") {
            plain.push(*byte);
        }
    }
    digest::sha256(&plain)
}
