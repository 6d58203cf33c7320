//! The parts of an image reference, as written: nothing is normalised, so the parts give the reference back.

#[derive(Debug, PartialEq, Eq)]
pub struct Image<'a> {
    pub registry: &'a str,
    pub repository: &'a str,
    pub tag: &'a str,
    pub digest: &'a str,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let (rest, digest) = reference.split_once('@').unwrap_or((reference, ""));
        let (rest, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, ""));
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let (registry, repository) = rest.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("", rest));
        Self { registry, repository, tag, digest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag_and_an_owner_is_not_a_host() {
        let parts = |reference| {
            let Image { registry, repository, tag, digest } = Image::parse(reference);
            [registry, repository, tag, digest]
        };
        assert_eq!(parts("host:5000/a/b"), ["host:5000", "a/b", "", ""]);
        assert_eq!(parts("owner/b:1.0@sha256:ab"), ["", "owner/b", "1.0", "sha256:ab"]);
    }
}
