//! An OCI registry. What it says it has stored is read back before anything is made to point at it.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use http::{
    Method,
    header::{LINK, LOCATION},
};
use reqwest::Url;
use serde_json::Value;

use super::{
    Access,
    descriptor::{Descriptor, ManifestContent},
    destination::Destination,
    image::{Blob, INDEX, Image, MANIFEST, digest_of},
    reference::{Reference, is_digest},
    reply::Reply,
    transport::{Plain, Request, Transport},
};
use crate::object::json::Json;

const ACCEPTED: [&str; 4] = [
    MANIFEST,
    INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const BYTES: &str = "application/octet-stream";
const TAGS_A_PAGE: usize = 1000;
const MOST_PAGES: usize = 1000;
/// Some stores show what was written only after a moment.
const READ_BACK_WAITS: [u64; 4] = [0, 250, 1000, 3000];

pub struct Registry {
    transport: Transport,
    /// The repositories, as `HOST/PATH`, that read as empty without a request.
    assumed_absent: BTreeSet<String>,
}

pub struct Manifest {
    pub digest: String,
    pub content: Value,
    /// As it was served, to put under another tag.
    pub blob: Blob,
}

impl Registry {
    /// `--plain-http` holds for the destination's host. A folder has none, so there it holds for the images to pin.
    pub fn new(destination: Destination, access: Access) -> Result<Self> {
        let plain = match destination {
            _ if !access.plain_http => Plain::None,
            Destination::Registry(path) => Plain::Host(path.split('/').next().unwrap_or_default().into()),
            Destination::Folder(_) => Plain::All,
        };
        Ok(Self { transport: Transport::new(plain, access.ca_file)?, assumed_absent: BTreeSet::new() })
    }

    async fn read(&self, image: &Reference, method: Method, url: Url, accept: Option<&str>) -> Result<Option<Reply>> {
        if self.assumed_absent.contains(&image.name()) {
            return Ok(None);
        }
        match self.transport.send(image, &Request { method, accept, ..Request::get(url) }).await? {
            reply if reply.status.is_success() => Ok(Some(reply)),
            reply if reply.is_absent() => Ok(None),
            reply => Err(self.transport.refusal(image, &reply)),
        }
    }

    async fn write(&self, image: &Reference, method: Method, url: Url, content: (&str, &[u8])) -> Result<Reply> {
        let reply = self
            .transport
            .send(image, &Request { method, url, content: Some(content), accept: None, pushes: true })
            .await?;
        if reply.status.is_success() { Ok(reply) } else { Err(self.transport.refusal(image, &reply)) }
    }

    fn manifest_url(&self, image: &Reference) -> Result<Url> {
        ensure!(image.digest().is_none_or(is_digest), "{} names a manifest by a malformed digest", image.name());
        self.transport.url(image, &format!("manifests/{}", image.digest_or_tag()))
    }

    fn blob_url(&self, image: &Reference, digest: &str) -> Result<Url> {
        ensure!(is_digest(digest), "{image} names a blob by a malformed digest");
        self.transport.url(image, &format!("blobs/{digest}"))
    }

    /// Some registries deny a repository that does not exist, just as they deny one that is hidden.
    pub async fn denies(&self, repository: &Reference) -> Result<bool> {
        let accepted = ACCEPTED.join(", ");
        let request = Request { accept: Some(&accepted), ..Request::get(self.manifest_url(repository)?) };
        Ok(self.transport.send(repository, &request).await?.is_denied())
    }

    /// By an upload. After that its answers can be believed, so no push rests on taking a denial for "nothing there".
    pub async fn create(&self, repository: &Reference) -> Result<()> {
        self.upload(repository, b"{}").await?;
        self.transport.forget_tokens();
        Ok(())
    }

    /// For a dry run, which may not create it, or even ask for the right to: on Quay, that request creates it. Fails
    /// if the registry does not know us, since that explains the denial, and a real run would fail too.
    pub async fn assume_absent(&mut self, repository: &Reference) -> Result<()> {
        let (transport, host) = (&self.transport, repository.host());
        ensure!(
            transport.has_login(host)?,
            "{host} denies access to {}, and there are no credentials for it. Run `docker login {host}` or \
             `helm registry login {host}`",
            repository.repository()
        );
        let greeting = transport.send(repository, &Request::get(transport.root(repository)?)).await?;
        ensure!(greeting.status.is_success(), transport.refusal(repository, &greeting));
        self.assumed_absent.insert(repository.name());
        Ok(())
    }

    pub async fn manifest(&self, image: &Reference) -> Result<Option<Manifest>> {
        let Some(reply) = self.read(image, Method::GET, self.manifest_url(image)?, Some(&ACCEPTED.join(", "))).await?
        else {
            return Ok(None);
        };
        let (digest, content) = (digest_of(&reply.body), reply.json());
        ensure!(content.is_object(), "the answer for {image} is not the JSON that a registry gives: check the address");
        ensure!(
            image.digest().is_none_or(|wanted| is_digest_of(wanted, &digest)),
            "{} serves other content for {image}",
            image.host()
        );
        let by_shape = if content["manifests"].is_array() { INDEX } else { MANIFEST };
        let media_type = ACCEPTED
            .into_iter()
            .find(|known| ManifestContent(&content).media_type() == Some(known))
            .unwrap_or(by_shape);
        Ok(Some(Manifest { digest, content, blob: Blob { media_type, bytes: reply.body } }))
    }

    /// The manifests of an image's platforms, without the attestations that builders add.
    pub async fn platforms(&self, image: &Reference, top: &Manifest) -> Result<Vec<Value>> {
        if top.content["layers"].is_array() {
            return Ok(vec![top.content.clone()]);
        }
        let mut manifests = Vec::new();
        for entry in ManifestContent(&top.content).manifests().into_iter().filter(|entry| entry.os() != Some("unknown"))
        {
            let manifest = self.manifest(&image.with_digest(entry.digest())).await?;
            manifests.push(manifest.with_context(|| format!("{image} lacks one of its platforms"))?.content);
        }
        Ok(manifests)
    }

    /// All of a repository's. A registry may cut a page short and give no link, so this asks until nothing new comes.
    pub async fn tags(&self, repository: &Reference) -> Result<BTreeSet<String>> {
        if self.assumed_absent.contains(&repository.name()) {
            return Ok(BTreeSet::new());
        }
        let first = self.transport.url(repository, &format!("tags/list?n={TAGS_A_PAGE}"))?;
        let (mut tags, mut url, mut may_be_whole) = (BTreeSet::new(), first.clone(), false);
        for _ in 0..MOST_PAGES {
            let reply = self.transport.send(repository, &Request::get(url)).await?;
            // One that pages by tokens of its own refuses to go on from a tag.
            if (tags.is_empty() && reply.is_absent())
                || (may_be_whole && matches!(reply.status.as_u16(), 400 | 404 | 405))
            {
                return Ok(tags);
            }
            ensure!(reply.status.is_success(), self.transport.refusal(repository, &reply));
            let content = reply.json();
            let page = content
                .get("tags")
                .with_context(|| format!("the tags of {} are not the JSON that a registry gives", repository.name()))?;
            let link = reply.header(LINK).and_then(|link| reply.url.join(link.split(['<', '>']).nth(1)?).ok());
            let last = page.texts().filter(|tag| !tags.contains(*tag)).last();
            may_be_whole = link.is_none() && page.list().len() < TAGS_A_PAGE;
            url = match (link, last) {
                (Some(link), _) => link,
                (None, Some(last)) => Url::parse_with_params(first.as_str(), [("last", last)])?,
                (None, None) => return Ok(tags),
            };
            tags.extend(page.texts().map(str::to_owned));
        }
        bail!("{} has more than {MOST_PAGES} pages of tags: check the address, or remove old tags", repository.name())
    }

    pub async fn blob(&self, image: &Reference, descriptor: &Value) -> Result<Vec<u8>> {
        let digest = Descriptor(descriptor).digest();
        let reply = self.read(image, Method::GET, self.blob_url(image, digest)?, None).await?;
        let bytes = reply.with_context(|| format!("{image} lacks its blob {digest}"))?.body;
        ensure!(
            is_digest_of(digest, &digest_of(&bytes)),
            "{} serves other content for the blob {digest} of {image}",
            image.host()
        );
        Ok(bytes)
    }

    pub async fn has_blob(&self, image: &Reference, digest: &str) -> Result<bool> {
        Ok(self.read(image, Method::HEAD, self.blob_url(image, digest)?, None).await?.is_some())
    }

    async fn upload(&self, image: &Reference, bytes: &[u8]) -> Result<()> {
        let opened =
            self.write(image, Method::POST, self.transport.url(image, "blobs/uploads/")?, (BYTES, &[])).await?;
        let place = opened.header(LOCATION).and_then(|location| opened.url.join(location).ok());
        let place = place.filter(|place| place.scheme() == "https" || place.scheme() == opened.url.scheme());
        let mut place = place.with_context(|| {
            format!("{} names no safe place for an upload: check its proxy's settings", image.host())
        })?;
        place.query_pairs_mut().append_pair("digest", &digest_of(bytes));
        self.write(image, Method::PUT, place, (BYTES, bytes)).await.map(drop)
    }

    pub async fn push_blob(&self, image: &Reference, bytes: &[u8]) -> Result<()> {
        self.upload(image, bytes).await?;
        read_back(image, async || self.has_blob(image, &digest_of(bytes)).await).await
    }

    /// A registry that rewrites it would leave a catalog naming a digest that it lacks.
    pub async fn push_manifest(&self, image: &Reference, manifest: &Blob) -> Result<()> {
        self.write(image, Method::PUT, self.manifest_url(image)?, (manifest.media_type, &manifest.bytes)).await?;
        let is_served = async || Ok(self.manifest(image).await?.is_some_and(|now| now.digest == manifest.digest()));
        read_back(image, is_served).await
    }

    pub async fn push(&self, image: &Reference, built: &Image) -> Result<()> {
        for blob in &built.blobs {
            self.push_blob(image, &blob.bytes).await?;
        }
        self.push_manifest(image, &built.manifest).await
    }
}

/// We compute only SHA-256, so a digest of another kind is taken on trust.
fn is_digest_of(claimed: &str, computed: &str) -> bool {
    claimed == computed || !claimed.starts_with("sha256:")
}

async fn read_back(image: &Reference, is_there: impl AsyncFn() -> Result<bool>) -> Result<()> {
    for wait in READ_BACK_WAITS {
        tokio::time::sleep(Duration::from_millis(wait)).await;
        if is_there().await? {
            return Ok(());
        }
    }
    bail!(
        "{} accepted a part of {image}, and does not serve it as it was sent, so nothing was made to point at it: check the \
         registry, and run this again",
        image.host()
    )
}
