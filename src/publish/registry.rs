//! An OCI registry: credentials from Docker's and Helm's configuration, and retries that end.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciError, OciErrorCode},
    secrets::RegistryAuth,
};
use serde_json::Value;

use super::{
    Access,
    descriptor::{Descriptor, ManifestContent},
    destination::Destination,
    image::{Blob, INDEX, Image, MANIFEST, digest_of},
    reply,
};

const ACCEPTED: [&str; 4] = [
    MANIFEST,
    INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const TRIES: u32 = 4;
const TAGS_A_PAGE: usize = 1000;

pub struct Registry {
    client: Client,
    /// By host, since a helper may be slow or ask for a touch.
    credentials: RefCell<HashMap<String, RegistryAuth>>,
    /// Where every host is reached without TLS, none is given a password.
    is_anonymous: bool,
}

pub struct Manifest {
    pub digest: String,
    pub content: Value,
    /// As it was served, to put under another tag.
    pub blob: Blob,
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
                "cannot get the credentials for {host} by {}: fix that file or its helper, or log in again",
                path.display()
            ),
        }
    }
    Ok(RegistryAuth::Anonymous)
}

fn is_absent(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            let is_unknown = |error: &OciError| {
                matches!(error.code, OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound)
            };
            // A refusal without a reason says nothing of what is there.
            !envelope.errors.is_empty() && envelope.errors.iter().all(is_unknown)
        }
        OciDistributionError::ServerError { code, .. } => *code == 404,
        other => matches!(other, OciDistributionError::ImageManifestNotFoundError(_)),
    }
}

/// How a registry that pages by tokens of its own answers when it is asked for the tags after a given one.
fn is_unsupported(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|error| error.code == OciErrorCode::Unsupported)
        }
        other => matches!(other, OciDistributionError::ServerError { code: 400 | 405, .. }),
    }
}

impl Registry {
    /// `--plain-http` holds for the destination's host. A folder has none, so there it holds for the images to pin.
    pub fn new(destination: Destination, access: Access) -> Result<Self> {
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let read = |path: &Path| {
            std::fs::read(path)
                .map(|data| Certificate { encoding: CertificateEncoding::Pem, data })
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let protocol = match destination {
            _ if !access.plain_http => ClientProtocol::Https,
            Destination::Registry(path) => {
                ClientProtocol::HttpsExcept(path.split('/').take(1).map(Into::into).collect())
            }
            Destination::Folder(_) => ClientProtocol::Http,
        };
        let is_anonymous = protocol == ClientProtocol::Http;
        let config = ClientConfig {
            protocol,
            extra_root_certificates: access.ca_file.into_iter().map(read).collect::<Result<_>>()?,
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(120)),
            user_agent: concat!("dunnage/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        Ok(Self {
            client: Client::try_from(config).context("cannot set up TLS: check --ca-file")?,
            credentials: RefCell::default(),
            is_anonymous,
        })
    }

    fn credentials(&self, image: &Reference) -> Result<RegistryAuth> {
        if self.is_anonymous {
            return Ok(RegistryAuth::Anonymous);
        }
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
                    ensure!(
                        !self.is_anonymous,
                        "{host} denies access to {}, and a publish to a folder sends no password without TLS: \
                         remove --plain-http, or write the image's digest in the spec",
                        image.repository()
                    );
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
                Err(error) => bail!(
                    "{host} refuses a request for {image}: {}. Check the address and your rights there, and run this again",
                    reply::describe(&error, &credentials)
                ),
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
        let content: Value =
            serde_json::from_slice(&bytes).with_context(|| format!("the manifest of {image} is not JSON"))?;
        let by_shape = if content["manifests"].is_array() { INDEX } else { MANIFEST };
        let media_type = ACCEPTED
            .into_iter()
            .find(|known| ManifestContent(&content).media_type() == Some(known))
            .unwrap_or(by_shape);
        Ok(Some(Manifest { digest: digest_of(&bytes), content, blob: Blob { media_type, bytes: bytes.to_vec() } }))
    }

    /// The manifests of an image's platforms, without the attestations that builders add.
    pub async fn platforms(&self, image: &Reference, top: &Manifest) -> Result<Vec<Value>> {
        if top.content["layers"].is_array() {
            return Ok(vec![top.content.clone()]);
        }
        let mut manifests = Vec::new();
        for entry in ManifestContent(&top.content).manifests().into_iter().filter(|entry| entry.os() != Some("unknown"))
        {
            let manifest = self.manifest(&image.clone_with_digest(entry.digest().into())).await?;
            manifests.push(manifest.with_context(|| format!("{image} lacks one of its platforms"))?.content);
        }
        Ok(manifests)
    }

    /// All of a repository's. The client hides the link to the next page, so this asks until nothing new comes.
    pub async fn tags(&self, repository: &Reference) -> Result<BTreeSet<String>> {
        let (mut tags, mut page) = (BTreeSet::new(), Vec::<String>::new());
        loop {
            let (last, may_be_whole) = (page.last().map(String::as_str), (1..TAGS_A_PAGE).contains(&page.len()));
            let list = async |credentials: &RegistryAuth| match self
                .client
                .list_tags(repository, credentials, Some(TAGS_A_PAGE), last)
                .await
            {
                Ok(reply) => Ok(reply.tags),
                Err(error) if is_absent(&error) || (may_be_whole && is_unsupported(&error)) => Ok(Vec::new()),
                Err(error) => Err(error),
            };
            page = self.attempt(repository, list).await?;
            if page.iter().all(|tag| tags.contains(tag)) {
                return Ok(tags);
            }
            tags.extend(page.iter().cloned());
        }
    }

    /// The client checks it against its digest.
    pub async fn blob(&self, image: &Reference, descriptor: &Value) -> Result<Vec<u8>> {
        let pull = async |_: &RegistryAuth| {
            let mut bytes = Vec::new();
            self.client.pull_blob(image, Descriptor(descriptor).digest(), &mut bytes).await.map(|()| bytes)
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
