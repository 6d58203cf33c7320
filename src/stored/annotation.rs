//! The annotation in which a bundle of ours says what a chart's marker would.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::common::{StoredCrdUse, StoredOperand, convert};
use crate::{
    object::{json::Json, olm},
    ownership::Declaration,
};

const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Deserialize)]
struct Annotation {
    resources: Vec<StoredCrdUse>,
    operands: Vec<StoredOperand>,
}

/// What `holder`, a ClusterServiceVersion or a pod template, declares, if dunnage generated it.
pub fn declaration(holder: &Value) -> Result<Option<Declaration>> {
    let text = holder.annotation(olm::FOOTPRINT);
    if text.is_empty() {
        return Ok(None);
    }
    let damaged = || format!("the operator's annotation {} is damaged: restore it from its bundle", olm::FOOTPRINT);
    let Header { version } = serde_json::from_str(text).with_context(damaged)?;
    ensure!(
        version == VERSION,
        "the operator's annotation {} is from a newer dunnage: upgrade dunnage",
        olm::FOOTPRINT
    );
    let Annotation { resources, operands } = serde_json::from_str(text).with_context(damaged)?;
    Ok(Some(Declaration { crds: convert(resources), operands: convert(operands) }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_format_opens_whole_and_no_other_is_passed_over() {
        let read = |text: &str| declaration(&json!({"metadata": {"annotations": {olm::FOOTPRINT: text}}}));
        let declared = read(include_str!("../../tests/stored/footprint-v1.json")).unwrap().unwrap();
        assert_eq!((declared.crds[0].finalizers[0].as_str(), declared.operands.len()), ("example.com/cleanup", 3));
        assert!(read(r#"{"version": 2}"#).is_err() && read("{").is_err());
    }
}
