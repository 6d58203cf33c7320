//! A registry's user and password, from Docker's and Helm's configuration.

use std::path::PathBuf;

use anyhow::{Result, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential};

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: String,
}

fn configuration_files() -> Vec<PathBuf> {
    let (variable, home) = (|name| std::env::var_os(name).map(PathBuf::from), std::env::home_dir().unwrap_or_default());
    let configuration = match std::env::consts::OS {
        "macos" => home.join("Library/Preferences"),
        "windows" => variable("APPDATA").unwrap_or_default(),
        _ => home.join(".config"),
    };
    let helm =
        variable("HELM_CONFIG_HOME").unwrap_or(variable("XDG_CONFIG_HOME").unwrap_or(configuration).join("helm"));
    vec![
        variable("DOCKER_CONFIG").unwrap_or(home.join(".docker")).join("config.json"),
        variable("HELM_REGISTRY_CONFIG").unwrap_or(helm.join("registry/config.json")),
    ]
}

pub fn find(host: &str) -> Result<Option<Login>> {
    let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host };
    for path in configuration_files() {
        let Ok(file) = std::fs::File::open(&path) else { continue };
        match docker_credential::get_credential_from_reader(file, server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => return Ok(Some(Login { user, password })),
            // Registries that hand these out take them as the password of this user.
            Ok(DockerCredential::IdentityToken(password)) => {
                return Ok(Some(Login { user: "00000000-0000-0000-0000-000000000000".into(), password }));
            }
            // A helper fails when it has nothing for the host. What it printed could hold a secret.
            Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::HelperFailure { .. }) => {}
            Err(_) => bail!(
                "cannot get the credentials for {host} by {}: fix that file or its helper, or log in again",
                path.display()
            ),
        }
    }
    Ok(None)
}
