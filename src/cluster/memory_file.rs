//! A file that a child process can open by a path, and that is never on a disk.

use std::{fs::File, path::PathBuf};

#[derive(Debug)]
pub struct MemoryFile {
    pub path: PathBuf,
    _open: File,
}

impl MemoryFile {
    /// `None` where the system has no such files. A pipe would not do: Helm reads its kubeconfig many times.
    #[cfg(target_os = "linux")]
    pub fn new(content: &[u8]) -> Option<Self> {
        use std::{
            fs::Permissions,
            io::Write,
            os::{fd::AsRawFd, unix::fs::PermissionsExt},
        };

        let mut file = File::from(rustix::fs::memfd_create("dunnage", rustix::fs::MemfdFlags::CLOEXEC).ok()?);
        file.set_permissions(Permissions::from_mode(0o600)).ok()?;
        file.write_all(content).ok()?;
        let path = std::fs::canonicalize("/proc/self").ok()?.join(format!("fd/{}", file.as_raw_fd()));
        File::open(&path).ok()?;
        Some(Self { path, _open: file })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new(_: &[u8]) -> Option<Self> {
        None
    }
}
