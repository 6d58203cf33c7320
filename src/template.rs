//! Tera, with delimiters that neither Helm nor GitHub Actions uses.

use anyhow::{Context, Result};
use serde_json::Value;

/// Pairs each path under a folder of `templates/` with the file's text.
macro_rules! embed {
    ($folder:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $folder, $path)))),+]
    };
}
pub(crate) use embed;

pub struct Templates(tera::Tera);

impl Templates {
    pub fn new(sources: &[(&str, &str)]) -> Result<Self> {
        let mut tera = tera::Tera::default();
        tera.set_delimiters(tera::Delimiters {
            block_start: "[%".into(),
            block_end: "%]".into(),
            variable_start: "[[".into(),
            variable_end: "]]".into(),
            comment_start: "[#".into(),
            comment_end: "#]".into(),
        })?;
        tera.add_raw_templates(sources.iter().copied())?;
        Ok(Self(tera))
    }

    pub fn render(&self, name: &str, context: &Value) -> Result<String> {
        self.0.render(name, &tera::Context::from_serialize(context)?).with_context(|| format!("cannot render {name}"))
    }
}
