//! `images`.

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit, arguments::SpecFile};
use crate::render;

/// List every image that the package needs, a line each, for a mirror
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dunnage images\n  dunnage images -f package -o json")]
pub struct Images {
    #[command(flatten)]
    spec: SpecFile,
}

impl Images {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let images = render::images(&self.spec.model(context)?);
        context.terminal.result(&json!({"images": images}), || images.iter().map(|it| format!("{it}\n")).collect())?;
        Ok(Exit::Success)
    }
}
