//! Every rule of `dunnage check`. A name is a promise, because users allow rules by it.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does not work as it is.
    Error,
    /// It works until a common situation breaks it.
    Warning,
    Note,
}

pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub about: &'static str,
    pub remedy: &'static str,
}

macro_rules! rules {
    ($($constant:ident $name:literal $severity:ident $about:literal $remedy:literal;)*) => {
        $(pub const $constant: &Rule = &Rule { name: $name, severity: Severity::$severity, about: $about, remedy: $remedy };)*
        pub const ALL: &[&Rule] = &[$($constant),*];
    };
}

rules! {
    INVALID_SPEC "invalid-spec" Error
        "The spec does not generate."
        "Fix the spec.";
    INVALID_CHOICE "invalid-choice" Error
        "A field of Kubernetes that takes one of a few words has another, so the API server refuses the object."
        "Use one of its words, in the same case.";
    REMOVED_API "removed-api" Error
        "An object has an API version that Kubernetes has removed, so a current cluster refuses it."
        "Write it in the API version that replaces it, whose fields may differ.";
    INVALID_NAME "invalid-name" Error
        "A name or a label's value is too long for its kind, or has a character that Kubernetes refuses there."
        "Rename it, with all that refers to it.";
    LONG_RELEASE_NAME "long-release-name" Warning
        "A name or a label's value holds the release's name, and is too long for its kind if that has the 53 characters that Helm allows."
        "Cut it: with `trunc` in a chart, and like ${dunnage.release-metrics:63} in a spec.";
    UNKNOWN_PERMISSION "unknown-permission" Error
        "A rule of a role or a webhook misspells a verb, an API group or a resource. Kubernetes accepts it, and it matches nothing."
        "Correct it. A resource is the lower-case plural, and the core group is \"\".";
    INSTALL_MODE "install-mode" Error
        "An install mode is claimed that the pods or their RBAC cannot honour."
        "Pass olm.targetNamespaces to the operator and grant its rules where it watches, or drop the claim.";
    REQUEST_WITHOUT_LIMIT "request-without-limit" Warning
        "A container requests a resource and sets no limit for it. A LimitRange whose default limit is lower rejects the pod."
        "Give it a limit.";
    NO_RESOURCES "no-resources" Note
        "A container has neither requests nor limits. It is the first to be evicted, and a ResourceQuota without a LimitRange rejects the pod."
        "Measure what it needs, and request that.";
    REQUEST_ABOVE_LIMIT "request-above-limit" Error
        "A container requests more than its limit, which Kubernetes rejects."
        "Raise the limit.";
    CLUSTER_SCOPED_CRD "cluster-scoped-crd" Note
        "No namespace holds this CRD's resources, so no namespace's admin, quota or deletion governs them."
        "Make it namespaced, unless its resources are cluster-wide by nature.";
    CRD_DELETED "crd-deleted-on-uninstall" Warning
        "The chart templates a CRD without helm.sh/resource-policy: keep, so an uninstall deletes every resource of it in the cluster."
        "Annotate it helm.sh/resource-policy: keep.";
    CRD_NEVER_UPGRADED "crd-never-upgraded" Warning
        "Helm never upgrades or removes a CRD under crds/."
        "Template it with helm.sh/resource-policy: keep, or upgrade with `dunnage upgrade`.";
    HOOK_DEBRIS "hook-debris" Warning
        "A hook's object has no policy that deletes it, so it outlives the release."
        "Add hook-succeeded to helm.sh/hook-delete-policy, or make it an ordinary object.";
    VERSION_IN_SELECTOR "version-in-selector" Error
        "A selector or a volume claim template holds a label that changes with each version. Both are immutable, so the next upgrade fails."
        "Remove that label there.";
    NAME_COLLISION "name-collision" Warning
        "A cluster-scoped object has the same name in every release, so a second release cannot be installed."
        "Put the release's name in it; in a spec, write ${dunnage.clustername}.";
    LITERAL_SECRET "literal-secret" Warning
        "A spec or a bundle holds a Secret's data or a private key, which everyone who pulls the package can read. `publish` refuses it."
        "Declare a value with `required: true`, and write ${dunnage.values.NAME} in place of the data.";
    INVALID_CRD "invalid-crd" Error
        "The API server would refuse the CRD, as for a schema that is not structural."
        "Fix the CRD.";
    INVALID_SAMPLE "invalid-sample" Warning
        "A sample or a shipped resource does not fit its CRD."
        "Fix it.";
    SIZE_LIMIT "size-limit" Error
        "The release does not fit Helm's Secret, or the bundle OLM's ConfigMap."
        "Shorten the CRDs' descriptions, or move the CRDs to a chart of their own.";
    LARGE_CRD "large-crd" Note
        "The CRD is above 256 KiB, so a client-side `kubectl apply`, as Argo CD does by default, fails."
        "Tell users to apply server-side.";
    OLM_BUNDLE "olm-bundle" Error
        "OLM, or OperatorHub's validation, refuses the bundle."
        "Fix the bundle.";
    OLM_MISSING_OBJECT "olm-missing-object" Warning
        "A bundle's pod needs an object that neither the bundle nor OLM makes, so it does not start until someone creates that."
        "Add the object, or make the reference optional. If users are meant to create it, say so in the listing and allow this rule.";
    OLM_NAME_COLLISION "olm-name-collision" Warning
        "An object or a volume of a bundle has a name that OLM uses for one of its own, so OLM replaces it."
        "Rename it, or leave it out of the bundle.";
    OLM_LISTING "olm-listing" Warning
        "OperatorHub does not know a category or capability level."
        "Use one from its list.";
    OPERATORHUB "operatorhub" Error
        "The community-operators pipeline, which leads to OperatorHub, would fail the bundle. Only --operatorhub runs this rule, and it makes olm-listing an error too."
        "Before you submit the bundle, fix that; the spec's field is in brackets.";
    OLM_PERMISSION_SCOPE "olm-permission-scope" Warning
        "A rule on a cluster-scoped kind is under `permissions`, which becomes a Role and so grants nothing outside AllNamespaces."
        "Move it to clusterPermissions, or remove it.";
    BREAKING_CHANGE "crd-breaking-change" Error
        "With --against: a CRD changes so that resources or clients may stop working."
        "Keep the old shape. A version of another shape needs a conversion webhook for as long as the old one is served or stored.";
    NEW_PERMISSION "new-permission" Warning
        "With --against: the package grants what the earlier version did not. Whoever upgrades must hold that right too, and may have to approve it."
        "Remove it if the operator does not need it, and otherwise name it in the release notes.";
    CHANGED_SELECTOR "changed-selector" Error
        "With --against: a workload has another selector than before. A selector is immutable, so the upgrade fails."
        "Keep the old labels; in a spec, pin them with `selector`. Or rename the workload, so that it is replaced.";
    DROPPED_INSTALL_MODE "dropped-install-mode" Error
        "With --against: an install mode is no longer supported, so a release in that mode cannot upgrade."
        "Keep it in `watch`, or in the bundle's installModes.";
    REMOVED_VALUE "removed-value" Error
        "With --against: the chart no longer has a value. Where a user has set it, the upgrade fails or ignores it."
        "Keep the value, or allow this rule and give the upgrade step in the release notes.";
}
