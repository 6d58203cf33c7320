//! An OCI registry: credentials from Docker's and Helm's configuration, and retries that end.

use std::{cell::RefCell, collections::HashMap, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    secrets::RegistryAuth,
};
use serde_json::Value;

use super::{
    Options,
    image::{Blob, INDEX, Image, MANIFEST, digest_of},
};
use crate::data::json::Json;

const ACCEPTED: [&str; 4] = [
    MANIFEST,
    INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const TRIES: u32 = 4;

pub struct Registry {
    client: Client,
    /// By host, since a helper may be slow or ask for a touch.
    credentials: RefCell<HashMap<String, RegistryAuth>>,
}

pub struct Manifest {
    pub digest: String,
    pub content: Value,
}

pub fn reference(text: &str) -> Result<Reference> {
    text.parse().map_err(|error| anyhow!("`{text}` is not an image reference ({error}): use HOST/PATH in lower case"))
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

fn find_credentials(host: &str) -> Result<RegistryAuth> {
    let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host };
    for path in configuration_files() {
        let Ok(file) = std::fs::File::open(&path) else { continue };
        match docker_credential::get_credential_from_reader(file, server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => return Ok(RegistryAuth::Basic(user, password)),
            // Registries that hand these out take them as the password of this user.
            Ok(DockerCredential::IdentityToken(token)) => {
                return Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token));
            }
            // A helper fails when it has nothing for the host. What it printed could hold a secret.
            Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::HelperFailure { .. }) => {}
            Err(_) => bail!(
                "cannot get the credentials for {host} by {}: mend that file or its helper, or log in again",
                path.display()
            ),
        }
    }
    Ok(RegistryAuth::Anonymous)
}

fn is_absent(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope.errors.iter().all(|error| {
            matches!(error.code, OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound)
        }),
        OciDistributionError::ServerError { code, .. } => *code == 404,
        other => matches!(other, OciDistributionError::ImageManifestNotFoundError(_)),
    }
}

impl Registry {
    /// `destination` is `HOST/PATH`; only that host is reached without TLS.
    pub fn new(destination: Option<&str>, options: &Options) -> Result<Self> {
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let read = |path: &PathBuf| {
            std::fs::read(path)
                .map(|data| Certificate { encoding: CertificateEncoding::Pem, data })
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let plain = destination.filter(|_| options.plain_http).and_then(|path| path.split('/').next());
        let config = ClientConfig {
            protocol: if options.plain_http && destination.is_none() {
                ClientProtocol::Http
            } else {
                ClientProtocol::HttpsExcept(plain.into_iter().map(str::to_owned).collect())
            },
            extra_root_certificates: options.ca_file.iter().map(read).collect::<Result<_>>()?,
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(120)),
            user_agent: concat!("dunnage/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        Ok(Self {
            client: Client::try_from(config).context("cannot set up TLS: check --ca-file")?,
            credentials: RefCell::default(),
        })
    }

    fn credentials(&self, image: &Reference) -> Result<RegistryAuth> {
        let host = image.resolve_registry();
        if !self.credentials.borrow().contains_key(host) {
            self.credentials.borrow_mut().insert(host.to_owned(), find_credentials(host)?);
        }
        Ok(self.credentials.borrow()[host].clone())
    }

    async fn attempt<T>(
        &self,
        image: &Reference,
        request: impl AsyncFn(&RegistryAuth) -> Result<T, OciDistributionError>,
    ) -> Result<T> {
        let (credentials, host) = (self.credentials(image)?, image.resolve_registry());
        self.client.store_auth_if_needed(host, &credentials).await;
        for tries in 1.. {
            match request(&credentials).await {
                Ok(value) => return Ok(value),
                Err(
                    OciDistributionError::UnauthorizedError { .. }
                    | OciDistributionError::AuthenticationFailure(_)
                    | OciDistributionError::ServerError { code: 401 | 403, .. },
                ) => {
                    bail!(
                        "{host} denies access to {}: run `docker login {host}` or `helm registry login {host}`",
                        image.repository()
                    )
                }
                Err(
                    OciDistributionError::ServerError { code: 429 | 500.., .. } | OciDistributionError::RequestError(_),
                ) if tries < TRIES => {}
                Err(OciDistributionError::RegistryError { envelope, .. })
                    if tries < TRIES
                        && envelope.errors.iter().any(|error| error.code == OciErrorCode::Toomanyrequests) => {}
                Err(error @ OciDistributionError::RequestError(_)) => bail!(
                    "cannot reach {host}: {}. Check the address, --plain-http and --ca-file",
                    anyhow::Error::from(error).root_cause()
                ),
                Err(error) => bail!("{host} refuses a request for {image}: {error}"),
            }
            tokio::time::sleep(Duration::from_millis(250 << tries)).await;
        }
        bail!("{host} does not answer")
    }

    pub async fn manifest(&self, image: &Reference) -> Result<Option<Manifest>> {
        let pull =
            async |credentials: &RegistryAuth| match self.client.pull_manifest_raw(image, credentials, &ACCEPTED).await
            {
                Err(error) if is_absent(&error) => Ok(None),
                reply => reply.map(Some),
            };
        let Some((bytes, _)) = self.attempt(image, pull).await? else { return Ok(None) };
        Ok(Some(Manifest {
            digest: digest_of(&bytes),
            content: serde_json::from_slice(&bytes).with_context(|| format!("the manifest of {image} is not JSON"))?,
        }))
    }

    /// The client checks it against its digest.
    pub async fn blob(&self, image: &Reference, descriptor: &Value) -> Result<Vec<u8>> {
        let pull = async |_: &RegistryAuth| {
            let mut bytes = Vec::new();
            self.client.pull_blob(image, descriptor["digest"].text(), &mut bytes).await.map(|()| bytes)
        };
        self.attempt(image, pull).await
    }

    pub async fn has_blob(&self, image: &Reference, digest: &str) -> Result<bool> {
        self.attempt(image, async |_| self.client.blob_exists(image, digest).await).await
    }

    pub async fn push_blob(&self, image: &Reference, bytes: &[u8]) -> Result<()> {
        let digest = digest_of(bytes);
        let push = async |credentials: &RegistryAuth| {
            self.client.auth(image, credentials, RegistryOperation::Push).await?;
            self.client.push_blob(image, bytes.to_vec(), &digest).await.map(drop)
        };
        self.attempt(image, push).await
    }

    pub async fn push_manifest(&self, image: &Reference, manifest: &Blob) -> Result<()> {
        let push = async |credentials: &RegistryAuth| {
            self.client.auth(image, credentials, RegistryOperation::Push).await?;
            self.client
                .push_manifest_raw(image, manifest.bytes.clone(), http::HeaderValue::from_static(manifest.media_type))
                .await
                .map(drop)
        };
        self.attempt(image, push).await
    }

    pub async fn push(&self, image: &Reference, built: &Image) -> Result<()> {
        for blob in &built.blobs {
            self.push_blob(image, &blob.bytes).await?;
        }
        self.push_manifest(image, &built.manifest).await
    }
}
