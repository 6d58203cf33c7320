//! What `--to` names: a registry or a folder, and never one taken for the other.

use std::{
    net::Ipv4Addr,
    path::{Component, Path},
};

use anyhow::{Result, ensure};

use super::Options;

#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// `HOST/PATH`.
    Registry(&'a str),
    Folder(&'a Path),
}

impl<'a> Destination<'a> {
    pub fn of(options: &'a Options) -> Result<Self> {
        // First, since later messages repeat the address.
        ensure!(
            !has_credentials(&options.to),
            "--to holds a user or a password: remove it, and run `docker login` or `helm registry login`"
        );
        ensure!(
            !options.url.as_deref().is_some_and(has_credentials),
            "--url holds a user or a password, which index.yaml would publish: remove it, and give it to `helm repo add`"
        );
        match options.to.strip_prefix("oci://") {
            Some(path) => Self::registry(path.trim_end_matches('/')),
            None => Self::folder(options),
        }
    }

    pub fn registry(path: &'a str) -> Result<Self> {
        let host = path.split('/').next().unwrap_or_default();
        ensure!(
            host.contains(['.', ':']) || host == "localhost",
            "`{host}` is not a registry's host: write oci://HOST/PATH"
        );
        Ok(Self::Registry(path))
    }

    fn folder(options: &'a Options) -> Result<Self> {
        let to = &options.to;
        ensure!(!to.is_empty(), "--to is empty: give oci://HOST/PATH or a folder, which may be `.`");
        ensure!(
            !to.contains("://"),
            "dunnage publishes to oci://HOST/PATH or to a folder: for a web server, publish to the folder that it serves"
        );
        ensure!(
            !looks_like_registry(Path::new(to)),
            "--to {to} looks like a registry, and would be a local folder: write oci://{to}, or ./{to} for the folder"
        );
        ensure!(
            options.cosign_key.is_none() && options.catalog_base.is_none(),
            "--cosign-key and --catalog-base are for a registry: remove them, or publish to oci://…"
        );
        Ok(Self::Folder(Path::new(to)))
    }
}

pub fn has_credentials(address: &str) -> bool {
    let (has_scheme, rest) = address.split_once("://").map_or((false, address), |(_, rest)| (true, rest));
    let authority = rest.split(['/', '\\']).next().unwrap_or_default();
    authority.split_once('@').is_some_and(|(user, _)| has_scheme || user.contains(':'))
}

fn looks_like_registry(path: &Path) -> bool {
    let mut steps = path.components();
    let Some(Component::Normal(first)) = steps.next() else { return false };
    // Such as a checkout of team.github.io.
    if steps.next().is_none() && path.is_dir() {
        return false;
    }
    let first = first.to_string_lossy();
    let is_domain = first.rsplit_once('.').is_some_and(|(name, top)| {
        !name.is_empty() && top.len() > 1 && top.chars().all(|letter| letter.is_ascii_alphabetic())
    });
    is_domain || first == "localhost" || first.contains(':') || first.parse::<Ipv4Addr>().is_ok()
}
