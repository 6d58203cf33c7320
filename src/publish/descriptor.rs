//! What is read of the manifests in a registry.

use serde_json::Value;

use crate::object::view::view;

view! {
    /// The manifest of an image, or an index of them.
    ManifestContent<'a> {
        media_type: Option<&'a str> = "mediaType";
        config: &'a Value = "config";
        layers: Vec<&'a Value> = "layers";
        manifests: Vec<Descriptor<'a>> = "manifests";
    }

    /// Points at a blob or at a manifest.
    Descriptor<'a> {
        media_type: &'a str = "mediaType";
        digest: &'a str = "digest";
        size: &'a Value = "size";
        os: Option<&'a str> = "platform" / "os";
    }
}
