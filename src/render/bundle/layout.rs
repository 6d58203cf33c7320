//! A bundle's files.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Manifest, catalog, channels};
use crate::{
    files::{Files, Stems},
    model::Model,
    object::{
        digest,
        json::{Json, Labels},
        olm::{ANNOTATION, CSV},
        yaml,
    },
    problem::Refusal,
};

/// OLM unpacks a bundle into one ConfigMap.
pub const BUNDLE_LIMIT: usize = 1 << 20;
/// A quick compression is no bound on a thorough one, so it is believed only this far from the limit.
const CLEARLY_FITS: usize = BUNDLE_LIMIT / 100 * 95;

const SCORECARD_IMAGE: &str = "quay.io/operator-framework/scorecard-test:v1.42.0";

/// What a file takes of [`BUNDLE_LIMIT`]: gzip, then base64.
pub fn stored_size(content: &[u8]) -> Result<usize> {
    Ok(digest::base64_size(digest::gzip(content)?.len()))
}

/// The labels of the bundle's image, which are also its annotations.
pub fn labels(model: &Model) -> Labels {
    let channels = channels(model);
    let default = catalog::default_channel(model, catalog::current_default(model, &model.previous_catalog));
    let core = [
        ("mediatype", "registry+v1"),
        ("manifests", "manifests/"),
        ("metadata", "metadata/"),
        ("package", &model.spec.name),
        ("channels", &channels.join(",")),
        ("channel.default", &default),
    ];
    let mut labels: Labels = core.map(|(key, value)| (format!("{ANNOTATION}{key}.v1"), value.to_owned())).into();
    labels.insert("operators.operatorframework.io.test.mediatype.v1".into(), "scorecard+v1".into());
    labels.insert("operators.operatorframework.io.test.config.v1".into(), "tests/scorecard/".into());
    labels.extend(
        model
            .spec
            .listing
            .openshift_versions
            .clone()
            .map(|versions| ("com.redhat.openshift.versions".into(), versions)),
    );
    labels
}

pub fn render(model: &Model, manifests: &[Manifest]) -> Result<Files> {
    let (mut files, mut stems) = (Files::default(), Stems::default());
    let texts = manifests.par_iter().map(|manifest| yaml::write(manifest.whole())).collect::<Result<Vec<_>>>()?;
    for (object, text) in manifests.iter().map(|manifest| &manifest.outline).zip(texts) {
        // community-operators finds the CSV by this name.
        let stem =
            if object.kind() == CSV { format!("{}.clusterserviceversion", model.spec.name) } else { stems.of(object) };
        files.add(format!("manifests/{stem}.yaml"), text)?;
    }
    check_size(&files)?;
    let labels = labels(model);
    files.add("metadata/annotations.yaml", yaml::write(&json!({"annotations": labels}))?)?;
    let packages = model.spec.olm.dependencies.iter();
    let packages: Vec<_> = packages
        .map(|(name, range)| json!({"type": "olm.package", "value": {"packageName": name, "version": range}}))
        .collect();
    if !packages.is_empty() {
        files.add("metadata/dependencies.yaml", yaml::write(&json!({"dependencies": packages}))?)?;
    }
    files.add("tests/scorecard/config.yaml", yaml::write(&scorecard())?)?;
    let labels: String = labels.iter().map(|(key, value)| format!("LABEL {key}=\"{value}\"\n")).collect();
    let copies = "COPY manifests /manifests/\nCOPY metadata /metadata/\nCOPY tests/scorecard /tests/scorecard/\n";
    files.add("Dockerfile", format!("FROM scratch\n\n{labels}\n{copies}"))?;
    Ok(files)
}

/// Each estimate is dearer than the one before, and is made only if that one leaves a doubt.
fn check_size(manifests: &Files) -> Result<()> {
    let contents: Vec<_> = manifests.iter().map(|(_, content)| content).collect();
    let total = |size: fn(&[u8]) -> Result<usize>| contents.par_iter().map(|it| size(it)).sum::<Result<usize>>();
    if 2 * contents.iter().map(|content| content.len()).sum::<usize>() <= BUNDLE_LIMIT
        || total(|content| digest::quick_gzip_size(content).map(digest::base64_size))? <= CLEARLY_FITS
    {
        return Ok(());
    }
    let (size, remedy) = (total(stored_size)?, "shorten the CRDs' descriptions, or set `targets: [helm]`");
    let cause = format!("the bundle compresses to {size} bytes, and OLM takes {BUNDLE_LIMIT}");
    ensure!(size <= BUNDLE_LIMIT, Refusal { cause, remedy });
    Ok(())
}

fn scorecard() -> Value {
    let test = |name: &str| {
        let labels = json!({"suite": name.split('-').next(), "test": format!("{name}-test")});
        json!({"image": SCORECARD_IMAGE, "entrypoint": ["scorecard-test", name], "labels": labels})
    };
    let tests =
        ["basic-check-spec", "olm-bundle-validation", "olm-crds-have-validation", "olm-spec-descriptors"].map(test);
    json!({
        "apiVersion": "scorecard.operatorframework.io/v1alpha3",
        "kind": "Configuration",
        "metadata": {"name": "config"},
        "stages": [{"parallel": true, "tests": tests}],
    })
}
