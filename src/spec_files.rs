//! The public methods of [`Spec`] that need the renderers, which `spec` does not import.

use std::path::Path;

use anyhow::Result;

use crate::{base, files::Files, render, spec::Spec};

impl Spec {
    /// Reads a `dunnage.yaml`, or the same in JSON.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let spec = Self::load_leniently(path.as_ref())?;
        if spec.origin.problems.as_ref().is_some_and(|problems| !problems.errors.is_empty()) {
            // Fails, and adds the problems of meaning to those of shape.
            base::resolve(&spec)?;
        }
        Ok(spec)
    }

    /// Checks the spec, and gives its chart, bundle and catalog. The same spec always gives the same bytes.
    ///
    /// A spec with a [base chart](crate::BaseChart) needs Helm for this.
    pub fn render(&self) -> Result<Files> {
        render::all(&base::resolve(self)?)
    }
}
