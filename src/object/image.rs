//! The parts of an image reference, as written: nothing is normalised, so the parts give the reference back.

#[derive(Debug, PartialEq, Eq)]
pub struct Image<'a> {
    pub registry: Option<&'a str>,
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let (rest, digest) = reference.split_once('@').unzip();
        let rest = rest.unwrap_or(reference);
        let (name, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unzip();
        let name = name.unwrap_or(rest);
        let (registry, path) = name.split_once('/').filter(|(first, _)| is_host(first)).unzip();
        Self { registry, repository: path.unwrap_or(name), tag, digest }
    }

    /// Whether a registry could have it, which tells an image from a word such as `Always`.
    pub fn is_well_formed(&self) -> bool {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/".contains(c);
        self.repository.starts_with(|c: char| c.is_ascii_alphanumeric())
            && self.repository.chars().all(is_allowed)
            && self.tag.is_none_or(|tag| tag.to_ascii_lowercase().chars().all(is_allowed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag_and_an_owner_is_not_a_host() {
        let with_port = Image { registry: Some("host:5000"), repository: "a/b", tag: None, digest: None };
        assert_eq!(Image::parse("host:5000/a/b"), with_port);
        let pinned = Image { registry: None, repository: "owner/b", tag: Some("1.0"), digest: Some("sha256:ab") };
        assert_eq!(Image::parse("owner/b:1.0@sha256:ab"), pinned);
    }
}
