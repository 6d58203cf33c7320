//! `list`, `status` and the search for a misspelt release, among many releases.

use std::io::{Read, Write};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use super::{Bench, print};

const RELEASES: usize = 500;
const REVISIONS: usize = 10;

/// One revision of a further release of the same chart.
fn record(mut body: Value, name: &str, revision: usize) -> Result<Value> {
    let status = if revision == REVISIONS { "deployed" } else { "superseded" };
    (body["name"], body["version"], body["info"]["status"]) = (name.into(), revision.into(), status.into());
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(body.to_string().as_bytes())?;
    let labels = json!({"owner": "helm", "name": name, "status": status, "version": revision.to_string()});
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "helm.sh/release.v1",
        "metadata": {"name": format!("sh.helm.release.v1.{name}.v{revision}"), "namespace": "many", "labels": labels},
        "data": {"release": BASE64_STANDARD.encode(BASE64_STANDARD.encode(gzip.finish()?))},
    }))
}

impl Bench {
    pub(super) fn releases(&self) -> Result<()> {
        self.read("helm create starter")?;
        self.read("helm install first starter -n many --create-namespace --set replicaCount=0")?;
        let stored = self.read("kubectl get secret sh.helm.release.v1.first.v1 -n many -o jsonpath={.data.release}")?;
        let mut body = String::new();
        GzDecoder::new(&BASE64_STANDARD.decode(BASE64_STANDARD.decode(stored)?)?[..]).read_to_string(&mut body)?;
        let body: Value = serde_json::from_str(&body).context("Helm's record has changed its form")?;
        let names = (1..RELEASES).flat_map(|number| (1..=REVISIONS).map(move |revision| (number, revision)));
        let records = names.map(|(number, revision)| record(body.clone(), &format!("release-{number}"), revision));
        self.load(records.collect::<Result<Vec<_>>>()?.into_iter())?;
        for (work, line, code) in [
            ("`list`", "dunnage list -A", 0),
            ("`status`", "dunnage status first -n many", 0),
            ("`status` of a misspelt name", "dunnage status frist -n many", 1),
        ] {
            let [ours, helm] = self.compare(3, (line, code), ("helm list -A --max 1000", 0))?;
            print(&format!("{work}, {RELEASES} releases of {REVISIONS} revisions"), ours, Some(("helm list -A", helm)));
        }
        self.read("kubectl delete namespace many").map(drop)
    }
}
