//! Requests to a registry: its challenges are answered, and retries end.
//!
//! The oci-client crate would do this, but it panics on a relative upload address and on an odd token, and cannot read
//! with the right to push.

use std::{cell::RefCell, collections::HashMap, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    HeaderValue, Method, StatusCode,
    header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE},
};
use reqwest::{Certificate, Client, RequestBuilder, Url, redirect::Policy};

use super::{
    credentials::{self, Login},
    reference::Reference,
    reply::Reply,
};
use crate::trace;

const TRIES: u32 = 4;
const MOST_REDIRECTS: usize = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The largest that we read is a layer of `--catalog-base`.
const LARGEST_REPLY: usize = 1 << 30;

/// Which hosts are reached without TLS.
#[derive(PartialEq, Eq)]
pub enum Plain {
    None,
    Host(String),
    /// None of them is given a password.
    All,
}

pub struct Transport {
    client: Client,
    plain: Plain,
    /// By host, since a helper may be slow or ask for a touch.
    logins: RefCell<HashMap<String, Option<Login>>>,
    /// By repository, and whether it is for pushing. `None` where the registry has asked for none.
    authorizations: RefCell<HashMap<(String, bool), Option<HeaderValue>>>,
    secrets: RefCell<Vec<String>>,
}

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    /// Its media type, and the bytes.
    pub content: Option<(&'a str, &'a [u8])>,
    pub accept: Option<&'a str>,
    /// Whether to ask for the right to push.
    pub pushes: bool,
}

impl Request<'_> {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, content: None, accept: None, pushes: false }
    }
}

impl Transport {
    pub fn new(plain: Plain, ca_file: Option<&Path>) -> Result<Self> {
        #[expect(deprecated, reason = "ring is the provider that kube brings")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder()
            .redirect(Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(120))
            .user_agent(concat!("dunnage/", env!("CARGO_PKG_VERSION")));
        let unusable = "cannot set up TLS: check --ca-file";
        if let Some(path) = ca_file {
            let text = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            client = client.tls_certs_merge(Certificate::from_pem_bundle(&text).context(unusable)?);
        }
        Ok(Self {
            client: client.build().context(unusable)?,
            plain,
            logins: RefCell::default(),
            authorizations: RefCell::default(),
            secrets: RefCell::default(),
        })
    }

    /// `path` is below the repository, such as `tags/list`.
    pub fn url(&self, image: &Reference, path: &str) -> Result<Url> {
        let is_plain = self.plain == Plain::All || self.plain == Plain::Host(image.host().into());
        let url =
            format!("http{}://{}/v2/{}/{path}", if is_plain { "" } else { "s" }, image.host(), image.repository());
        url.parse().with_context(|| format!("`{}` is not a registry's host", image.host()))
    }

    /// Where a registry answers whoever it knows, whatever their rights.
    pub fn root(&self, image: &Reference) -> Result<Url> {
        Ok(self.url(image, "")?.join("/v2/")?)
    }

    pub fn has_login(&self, host: &str) -> Result<bool> {
        Ok(self.login(host)?.is_some())
    }

    fn login(&self, host: &str) -> Result<Option<Login>> {
        if self.plain == Plain::All {
            return Ok(None);
        }
        if !self.logins.borrow().contains_key(host) {
            self.logins.borrow_mut().insert(host.to_owned(), credentials::find(host)?);
        }
        Ok(self.logins.borrow()[host].clone())
    }

    /// Any answer, also a refusal.
    pub async fn send(&self, image: &Reference, request: &Request<'_>) -> Result<Reply> {
        let (key, base) = ((image.name(), request.pushes), self.root(image)?);
        let asks_who = |reply: &Reply| reply.status == StatusCode::UNAUTHORIZED && reply.url.origin() == base.origin();
        let log_in = async |challenge: Reply| {
            let outcome = self.authorize(image, request.pushes, challenge).await?;
            anyhow::Ok(outcome.map(|header| self.authorizations.borrow_mut().insert(key.clone(), Some(header))).err())
        };
        // Before the first request, since a registry may tell strangers that a private version does not exist.
        if !self.authorizations.borrow().contains_key(&key) {
            let greeting = persist(image.host(), &|| self.client.get(base.clone())).await?;
            if asks_who(&greeting) {
                if let Some(refusal) = log_in(greeting).await? {
                    return Ok(refusal);
                }
            } else if greeting.is_busy() {
                return Ok(greeting);
            } else {
                self.authorizations.borrow_mut().insert(key.clone(), None);
            }
        }
        let build = || {
            let mut builder = self.client.request(request.method.clone(), request.url.clone());
            // An upload may be sent on to a store, which must not get the registry's credentials.
            if let Some(Some(header)) =
                self.authorizations.borrow().get(&key).filter(|_| request.url.origin() == base.origin())
            {
                builder = builder.header(AUTHORIZATION, header);
            }
            if let Some((media_type, bytes)) = request.content {
                builder =
                    builder.header(CONTENT_TYPE, media_type).header(CONTENT_LENGTH, bytes.len()).body(bytes.to_vec());
            }
            builder.header(ACCEPT, request.accept.unwrap_or("*/*"))
        };
        let reply = persist(image.host(), &build).await?;
        if !asks_who(&reply) {
            return Ok(reply);
        }
        // A token may have expired.
        match log_in(reply).await? {
            Some(refusal) => Ok(refusal),
            None => persist(image.host(), &build).await,
        }
    }

    /// For when our rights have changed.
    pub fn forget_tokens(&self) {
        self.authorizations.borrow_mut().clear();
    }

    /// The header that answers a challenge, or the reply that refuses one.
    async fn authorize(&self, image: &Reference, pushes: bool, challenge: Reply) -> Result<Result<HeaderValue, Reply>> {
        let (host, login) = (image.host(), self.login(image.host())?);
        let basic = match &login {
            Some(Login { user, password }) => {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                self.secrets.borrow_mut().extend([encoded.clone(), password.clone()]);
                Some(header("Basic", &encoded)?)
            }
            None => None,
        };
        let Some(mut service) = token_service(&challenge) else { return Ok(basic.ok_or(challenge)) };
        ensure!(
            service.scheme() == "https" || challenge.url.scheme() == "http",
            "{host} wants its password sent without TLS: give its token service an https address"
        );
        let scope = format!("repository:{}:{}", image.repository(), if pushes { "pull,push" } else { "pull" });
        service.query_pairs_mut().append_pair("scope", &scope);
        let ask = || {
            basic.iter().fold(self.client.get(service.clone()), |request, basic| request.header(AUTHORIZATION, basic))
        };
        let mut reply = persist(host, &ask).await?;
        if !reply.status.is_success() {
            // A missing token service must not read as a missing manifest.
            reply.status = if reply.is_busy() { reply.status } else { StatusCode::UNAUTHORIZED };
            return Ok(Err(reply));
        }
        let content = reply.json();
        let token = ["token", "access_token"]
            .iter()
            .find_map(|field| content[field].as_str().filter(|token| !token.is_empty()));
        let unusable =
            || format!("the token service of {host} gives no usable token: check the address, and run this again");
        self.secrets.borrow_mut().extend(token.map(str::to_owned));
        header("Bearer", token.with_context(unusable)?).with_context(unusable).map(Ok)
    }

    pub fn refusal(&self, image: &Reference, reply: &Reply) -> anyhow::Error {
        let (host, repository, reason) = (image.host(), image.repository(), reply.describe(&self.secrets.borrow()));
        if reply.is_denied() && self.plain == Plain::All {
            return anyhow!(
                "{host} denies access to {repository}, and a publish to a folder sends no password without TLS: \
                 remove --plain-http, or write the image's digest in the spec"
            );
        }
        if reply.is_denied() {
            return anyhow!(
                "{host} denies access to {repository}: {reason}. Run `docker login {host}` or `helm registry login {host}`, \
                 and check that the repository exists or that you may create it"
            );
        }
        let remedy = match reply.status {
            _ if reply.is_busy() => "Run this again later".into(),
            StatusCode::NOT_FOUND => format!("If it creates no repository on a push, create {repository} there"),
            _ if reply.status == StatusCode::PRECONDITION_FAILED || reply.has_code("TAG_INVALID") => {
                "If its tags are immutable, exempt the catalog's `latest`, which moves with each version".into()
            }
            _ => "Check the address and your rights there, and run this again".into(),
        };
        anyhow!("{host} refuses a request for {image}: {reason}. {remedy}")
    }
}

fn header(scheme: &str, credentials: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {credentials}"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Where a Bearer challenge sends us.
fn token_service(reply: &Reply) -> Option<Url> {
    let headers = reply.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
    let mut challenges = headers.flat_map(http_auth::ChallengeParser::new).flatten();
    let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    let parameter = |wanted: &str| {
        bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.to_unescaped())
    };
    let mut url = reply.url.join(&parameter("realm")?).ok()?;
    url.query_pairs_mut().extend_pairs(parameter("service").map(|service| ("service", service)));
    Some(url)
}

/// Tries again while the host is busy or unreachable.
async fn persist(host: &str, build: &dyn Fn() -> RequestBuilder) -> Result<Reply> {
    let mut tries = 1;
    loop {
        let asked = match exchange(build()).await {
            Ok(None) => bail!("{host} sends more than {} MiB in one answer: check the address", LARGEST_REPLY >> 20),
            Ok(Some(reply)) if !reply.is_busy() || tries == TRIES => return Ok(reply),
            Ok(Some(reply)) => {
                match reply.header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs) {
                    Some(wait) if wait > LONGEST_WAIT => return Ok(reply),
                    wait => wait,
                }
            }
            Err(error) if tries == TRIES => bail!(
                "cannot reach {host}: {}. Check the address, --plain-http and --ca-file",
                anyhow::Error::from(error.without_url()).root_cause()
            ),
            Err(_) => None,
        };
        tokio::time::sleep(asked.unwrap_or(Duration::from_millis(250 << tries))).await;
        tries += 1;
    }
}

/// reqwest would follow redirects too, but gives the credentials back to a second hop on the other host.
async fn follow_redirects(request: RequestBuilder) -> reqwest::Result<reqwest::Response> {
    let (client, request) = request.build_split();
    let (mut request, mut hops) = (request?, 0);
    loop {
        let again = request.try_clone();
        let traced = trace::Exchange::start(|| {
            // Storage that a registry redirects to can have a token in its path.
            let url = if hops == 0 { request.url().to_string() } else { request.url().origin().ascii_serialization() };
            format!("{} {}", request.method(), trace::without_credentials(&url))
        });
        let response = client.execute(request).await?;
        traced.end(response.status().as_u16());
        let place =
            response.headers().get(LOCATION).and_then(|location| response.url().join(location.to_str().ok()?).ok());
        let place = place.filter(|place| place.scheme() == "https" || place.scheme() == response.url().scheme());
        let is_redirect = matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308) && hops < MOST_REDIRECTS;
        let Some((mut next, place)) = again.zip(place).filter(|_| is_redirect) else { return Ok(response) };
        if place.origin() != next.url().origin() {
            next.headers_mut().remove(AUTHORIZATION);
        }
        *next.url_mut() = place;
        (request, hops) = (next, hops + 1);
    }
}

/// `None` if the answer is too large.
async fn exchange(request: RequestBuilder) -> reqwest::Result<Option<Reply>> {
    let (mut response, mut body) = (follow_redirects(request).await?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(Reply {
        status: response.status(),
        headers: response.headers().clone(),
        url: response.url().clone(),
        body,
    }))
}
