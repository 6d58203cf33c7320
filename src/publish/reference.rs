//! Where something is in a registry, with what Docker's short names leave out filled in.

use std::fmt;

use anyhow::{Result, ensure};

use crate::object::image::Image;

const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    registry: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

pub fn is_digest(text: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_ascii_alphanumeric());
    text.split_once(':').is_some_and(|(algorithm, sum)| is_word(algorithm) && is_word(sum))
}

pub fn reference(text: &str) -> Result<Reference> {
    let image = Image::parse(text);
    let is_step = |step: &str| {
        [step.chars().next(), step.chars().last()].iter().all(|edge| edge.is_some_and(char::is_alphanumeric))
    };
    let is_tag = |tag: &str| (1..=128).contains(&tag.len()) && !tag.starts_with(['.', '-']);
    ensure!(
        image.is_well_formed()
            && image.repository.split('/').all(is_step)
            && image.tag.is_none_or(is_tag)
            && image.digest.is_none_or(is_digest)
            && image.registry.is_none_or(|host| host.parse::<http::uri::Authority>().is_ok()),
        "`{text}` is not an image reference: use HOST/PATH in lower case"
    );
    let registry = image.registry.filter(|host| *host != "index.docker.io").unwrap_or(DOCKER_HUB);
    let is_official = registry == DOCKER_HUB && !image.repository.contains('/');
    Ok(Reference {
        registry: registry.into(),
        repository: format!("{}{}", if is_official { "library/" } else { "" }, image.repository),
        tag: image.tag.or(image.digest.is_none().then_some("latest")).map(Into::into),
        digest: image.digest.map(Into::into),
    })
}

impl Reference {
    /// The one that answers requests.
    pub fn host(&self) -> &str {
        if self.registry == DOCKER_HUB { "index.docker.io" } else { &self.registry }
    }

    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// `HOST/PATH`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.registry, self.repository)
    }

    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    /// What a request for its manifest asks for.
    pub fn digest_or_tag(&self) -> &str {
        self.digest().or(self.tag.as_deref()).unwrap_or_default()
    }

    pub fn with_digest(&self, digest: &str) -> Self {
        Self { tag: None, digest: Some(digest.into()), ..self.clone() }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name())?;
        self.tag.iter().try_for_each(|tag| write!(formatter, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(formatter, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_hubs_short_names_are_filled_in_and_no_name_leaves_its_repository() {
        for (given, whole) in [
            ("busybox", "docker.io/library/busybox:latest"),
            ("index.docker.io/team/a:1", "docker.io/team/a:1"),
            ("localhost:5000/a@sha256:ab", "localhost:5000/a@sha256:ab"),
        ] {
            assert_eq!(reference(given).expect("it is a reference").to_string(), whole);
        }
        assert_eq!(reference("team/a").expect("it is a reference").host(), "index.docker.io");
        for malformed in ["a.test/Team/a", "a.test/a/../b", "a.test//a", "a.test/a:", "a.test/a@../b", "a b.test/a"] {
            assert!(reference(malformed).is_err(), "{malformed}");
        }
    }
}
