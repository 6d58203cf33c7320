//! Hashes and gzip, the same on every run.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use sha2::{Digest, Sha256};

use super::limits::{self, Allowance, Limit};

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// In a part of the time of [`gzip`]. That nearly always gives less, but deflate does not promise it.
pub fn quick_gzip_size(bytes: &[u8]) -> Result<usize> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.len())
}

pub fn base64_size(bytes: usize) -> usize {
    bytes.div_ceil(3) * 4
}

pub fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    GzDecoder::new(packed)
        .take(limits::BYTES as u64 + 1)
        .read_to_end(&mut plain)
        .context("it is not in gzip format")?;
    ensure!(plain.len() <= limits::BYTES, Limit::Bytes);
    Ok(plain)
}

/// The tar inside a `.tar.gz`, if its files are within the limit. A sparse one is larger than its part of the tar.
pub fn expand_tar(packed: &[u8]) -> Result<Vec<u8>> {
    let (plain, allowance) = (gunzip(packed)?, Allowance::default());
    for entry in tar::Archive::new(plain.as_slice()).entries()? {
        allowance.take_bytes(entry.context("it is not a tar archive")?.size())?;
    }
    Ok(plain)
}
