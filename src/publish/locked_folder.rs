//! Writes to a published folder: one run at a time, and each file by a single rename.

use std::{
    fs,
    fs::{File, Permissions, TryLockError},
    io,
    io::Write,
    path::Path,
};

use anyhow::{Context, Result, bail};

/// One name is enough under the lock, and the next run removes what a killed one left.
const STAGED: &str = ".dunnage-staged";
/// Only where a folder cannot be locked itself, as on Windows and NFS.
const LOCK: &str = ".dunnage-lock";

pub struct LockedFolder<'a> {
    path: &'a Path,
    _lock: File,
}

impl<'a> LockedFolder<'a> {
    /// Creates the folder if need be, and waits for other runs.
    pub fn open(path: &'a Path, progress: &dyn Fn(&str)) -> Result<Self> {
        let name = path.display();
        fs::create_dir_all(path).with_context(|| format!("cannot create {name}: choose another folder with --to"))?;
        let lock = |file: File| match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::Error(error)) => Err(error),
            Err(TryLockError::WouldBlock) => {
                progress(&format!("Waiting for another publish to {name}"));
                file.lock().map(|()| file)
            }
        };
        let lock = File::open(path)
            .and_then(lock)
            .or_else(|_| File::options().create(true).append(true).read(true).open(path.join(LOCK)).and_then(lock))
            .with_context(|| {
                format!("cannot lock {name} against other runs: publish to a local folder, and copy it")
            })?;
        match fs::remove_file(path.join(STAGED)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                bail!("cannot remove {}: {error}. Remove it", path.join(STAGED).display())
            }
            _ => Ok(Self { path, _lock: lock }),
        }
    }

    /// Whenever this is killed, the file has its old content or its new. Without `permissions`, the umask decides.
    pub fn write(&self, file: &str, content: &[u8], permissions: Option<&Permissions>) -> Result<()> {
        let (staged, target) = (self.path.join(STAGED), self.path.join(file));
        let written = stage(&staged, content, permissions)
            .and_then(|()| fs::create_dir_all(target.parent().unwrap_or(self.path)))
            .and_then(|()| fs::rename(&staged, &target));
        if let Err(error) = written {
            let _ = fs::remove_file(&staged);
            bail!(
                "cannot write {}: {error}. Earlier versions are whole: fix that, and run this again",
                target.display()
            );
        }
        Ok(())
    }
}

fn stage(path: &Path, content: &[u8], permissions: Option<&Permissions>) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions.clone())?;
    }
    file.write_all(content)?;
    // Or a power cut could keep the rename and lose the content.
    file.sync_all()
}

/// Through a link, a write would land outside the folder, or replace the link.
pub fn refuse_links(folder: &Path, file: &str) -> Result<()> {
    let full = folder.join(file);
    if let Some(link) = full.ancestors().take_while(|step| *step != folder).find(|step| step.is_symlink()) {
        bail!("{} is a symbolic link, and dunnage follows none in its output: remove it", link.display());
    }
    Ok(())
}
