//! The forms that several of a chart's values share.

use serde_json::{Value, json};

use super::super::setting::Setting;
use crate::{
    model::Model,
    object::{image::Image, json::Labels},
};

pub fn text_map(name: &str, about: &str) -> Setting {
    let schema =
        json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "boolean", "null"]}});
    Setting::new(name, about, json!(Labels::new()), schema)
}

/// A tag that follows the version is the template's, so that `helm upgrade --reuse-values` does not keep the old one.
pub fn image(model: &Model, reference: &str, pull_policy: Option<&str>) -> Vec<Setting> {
    let Image { registry, repository, tag, digest } = Image::parse(reference);
    let (about_tag, tag) = match model.versioned_tag(reference) {
        Some(tag) => (format!("If empty, this version's: {tag}."), None),
        None => (String::new(), tag),
    };
    vec![
        Setting::like("registry", "", registry.unwrap_or_default()),
        Setting::like("repository", "", repository),
        // `--set tag=2` gives a number. 1.10 would lose its zero, so only whole ones pass.
        Setting::new("tag", &about_tag, json!(tag.unwrap_or_default()), json!({"type": ["string", "integer", "null"]})),
        Setting::like("digest", "Pins the image, whatever the tag names.", digest.unwrap_or_default()),
        Setting::new(
            "pullPolicy",
            "",
            json!(pull_policy.unwrap_or_default()),
            json!({"enum": ["", "Always", "IfNotPresent", "Never"]}),
        ),
    ]
}

pub fn resources(default: &Value) -> Setting {
    let amounts = json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "null"]}});
    let properties = json!({"requests": amounts, "limits": amounts, "claims": {"type": ["array", "null"]}});
    let schema = json!({"type": ["object", "null"], "additionalProperties": false, "properties": properties});
    let about = "A request without a limit gets an equal limit. null or none removes a limit;\na LimitRange then adds its own, and rejects the pod if that is below the request.";
    Setting::new("resources", about, default.clone(), schema)
}

pub fn named_items(name: &str, about: &str, required: &[&str]) -> Setting {
    let schema = json!({"type": ["array", "null"], "items": {"type": "object", "required": required}});
    Setting::new(name, about, json!([]), schema)
}

/// A group that starts with the switch `enabled`.
pub fn switched(name: &str, about: &str, is_on: bool, settings: Vec<Setting>) -> Setting {
    Setting::group(name, [Setting::like("enabled", about, is_on)].into_iter().chain(settings).collect())
}
