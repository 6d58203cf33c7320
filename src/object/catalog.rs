//! The entries of a file-based catalog.

use serde_json::Value;

use super::{csv::Property, view::view};

pub const PACKAGE: &str = "olm.package";
pub const CHANNEL: &str = "olm.channel";
pub const BUNDLE: &str = "olm.bundle";
pub const DEPRECATIONS: &str = "olm.deprecations";

view! {
    /// A document of a catalog. Its schema says which of the other fields it has.
    Entry<'a> {
        schema: Option<&'a str> = "schema";
        package: Option<&'a str> = "package";
        name: &'a str = "name";
        default_channel: Option<&'a str> = "defaultChannel";
        members: Vec<Member<'a>> = "entries";
        image: &'a str = "image";
        properties: Vec<Property<'a>> = "properties";
        deprecations: Vec<Deprecation<'a>> = "entries";
    }

    /// A bundle in a channel.
    Member<'a> {
        name: &'a str = "name";
        replaces: Option<&'a str> = "replaces";
        skips: Vec<&'a str> = "skips";
    }

    Deprecation<'a> {
        reference: &'a Value = "reference";
        schema: &'a str = "reference" / "schema";
        name: &'a str = "reference" / "name";
    }
}

impl Entry<'_> {
    pub fn is(self, schema: &str, package: &str) -> bool {
        self.schema() == Some(schema) && self.package() == Some(package)
    }

    /// Of a bundle, if it is semver.
    pub fn version(self) -> Option<semver::Version> {
        let package = self.properties().into_iter().find(|property| property.name() == PACKAGE)?;
        package.version().as_str()?.parse().ok()
    }
}
