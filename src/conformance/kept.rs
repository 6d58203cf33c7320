//! How an author's own chart is put into an install mode.

use anyhow::{Context, Result};
use serde_json::json;

use crate::{
    installer::Values,
    model::{Mode, Model},
};

/// The spec's values, then the `given` ones, with the delete hook on. `watched` is empty for every namespace.
pub fn values(model: &Model, home: &str, watched: &[String], mut given: Values) -> Result<Values> {
    let (base, read) = model.spec.chart.base.as_ref().zip(model.spec.origin.base.as_ref()).context("no base chart")?;
    let mut settings = base.settings();
    settings.push("dunnage.uninstall.enabled=true".into());
    let watch = base.watch.clone().unwrap_or_default();
    settings.extend(watch.all.iter().map(|name| format!("{name}={}", watched.is_empty())));
    if let Some(name) = &watch.namespaces {
        let default = name.split('.').fold(&read.defaults, |holder, step| &holder[step]);
        settings.push(format!("{name}={}", if default.is_array() { json!(watched) } else { json!(watched.join(",")) }));
    } else {
        let is_told = watch.all.is_some() && (watched.is_empty() || watched == [home]);
        anyhow::ensure!(
            is_told || matches!(model.modes[..], [Mode::OwnNamespace | Mode::AllNamespaces]),
            "the spec claims several modes: name the values that choose one in `chart.base.watch`"
        );
    }
    given.set_json.splice(0..0, settings);
    Ok(given)
}
