//! OLM v0's objects, as far as dunnage reads them.

use serde_json::Value;

use crate::{
    cluster::{Cluster, Reply, readiness},
    object::{json::Json, kinds::ObjectId, meta::Meta, olm, release::ReleaseId},
};

/// On a Subscription: the CRDs that were this package's before it, which their age would hide.
pub const OWN_CRDS: &str = "dunnage.dev/own-crds";

pub struct Subscription {
    pub meta: Meta,
    pub package: String,
    pub catalog: ObjectId,
    pub starting_csv: Option<String>,
    pub installed_csv: Option<String>,
    /// The one that OLM installs next, or else the installed one.
    pub current_csv: Option<String>,
    pub install_plan: Option<String>,
    /// Why OLM cannot find what to install, if it cannot.
    pub unresolved: Option<String>,
    /// Whether that is only because a catalog does not answer, as while its image is pulled.
    pub lacks_catalog: bool,
}

impl Subscription {
    pub fn id(release: &ReleaseId) -> ObjectId {
        ObjectId::new(olm::API, "Subscription", Some(&release.namespace), &release.name)
    }

    pub fn of(object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        let given = |field: &Value| field.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let mut failures = ["ResolutionFailed", "BundleUnpackFailed"].into_iter();
        Self {
            meta: Meta::of(object),
            package: spec["name"].text().into(),
            catalog: ObjectId::new(olm::API, "CatalogSource", spec["sourceNamespace"].as_str(), spec["source"].text()),
            starting_csv: given(&spec["startingCSV"]),
            installed_csv: given(&status["installedCSV"]),
            current_csv: given(&status["currentCSV"]),
            install_plan: given(&status["installPlanRef"]["name"]),
            unresolved: failures.find_map(|name| readiness::condition(object, name, "True")).map(readiness::explain),
            lacks_catalog: readiness::condition(object, "ResolutionFailed", "True")
                .is_some_and(|failure| failure["reason"] == "ErrorPreventedResolution"),
        }
    }

    pub async fn get(cluster: &Cluster, release: &ReleaseId) -> Reply<Option<Self>> {
        Ok(cluster.get(&Self::id(release)).await?.as_ref().map(Self::of))
    }

    pub async fn list(cluster: &Cluster, namespace: Option<&str>) -> Reply<Vec<Self>> {
        cluster.list_as(olm::GROUP, "Subscription", namespace, None, |object| Self::of(&object)).await
    }

    pub fn release(&self) -> ReleaseId {
        ReleaseId::new(self.meta.id.namespace().unwrap_or_default(), &self.meta.id.name)
    }

    pub fn installed_csv_id(&self) -> Option<ObjectId> {
        Some(ObjectId::new(olm::API, olm::CSV, self.meta.id.namespace(), self.installed_csv.as_ref()?))
    }
}

/// An OperatorGroup's namespaces; none for every namespace.
pub fn targets_of(group: &Value) -> Vec<String> {
    let has_selector = !group["spec"]["selector"].is_blank();
    let listed = if has_selector { &group["status"]["namespaces"] } else { &group["spec"]["targetNamespaces"] };
    let mut targets: Vec<_> = listed.texts().filter(|name| !name.is_empty()).map(str::to_owned).collect();
    targets.sort();
    targets
}

/// A step of an InstallPlan that has been carried out.
pub struct Step<'a> {
    pub csv: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

pub fn done_steps(plan: &Value) -> impl Iterator<Item = Step<'_>> {
    let steps = plan["status"]["plan"].list().iter();
    steps.filter(|step| ["Created", "Present"].contains(&step["status"].text())).map(|step| {
        let resource = &step["resource"];
        Step {
            csv: step["resolving"].text(),
            group: resource["group"].text(),
            kind: resource.kind(),
            name: resource["name"].text(),
        }
    })
}
