//! The names that an RBAC rule can use for what Kubernetes itself serves.

/// By API group. With those that were removed, which a rule may name for an older cluster, and those that exist
/// only for authorization, such as `users`.
const RESOURCES: &[(&str, &str)] = &[
    (
        "",
        "bindings componentstatuses configmaps endpoints events groups limitranges namespaces nodes \
         persistentvolumeclaims persistentvolumes pods podtemplates replicationcontrollers resourcequotas secrets \
         serviceaccounts services users",
    ),
    (
        "admissionregistration.k8s.io",
        "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations \
         validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations",
    ),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    ("apiregistration.k8s.io", "apiservices"),
    ("apps", "controllerrevisions daemonsets deployments replicasets statefulsets"),
    ("authentication.k8s.io", "groups nodes selfsubjectreviews serviceaccounts tokenreviews uids userextras users"),
    (
        "authorization.k8s.io",
        "localsubjectaccessreviews selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews",
    ),
    ("autoscaling", "horizontalpodautoscalers"),
    ("batch", "cronjobs jobs"),
    ("certificates.k8s.io", "certificatesigningrequests clustertrustbundles podcertificaterequests signers"),
    ("coordination.k8s.io", "leasecandidates leases"),
    ("discovery.k8s.io", "endpointslices"),
    ("events.k8s.io", "events"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"),
    ("internal.apiserver.k8s.io", "storageversions"),
    ("networking.k8s.io", "ingressclasses ingresses ipaddresses networkpolicies servicecidrs"),
    ("node.k8s.io", "runtimeclasses"),
    ("policy", "poddisruptionbudgets podsecuritypolicies"),
    ("rbac.authorization.k8s.io", "clusterrolebindings clusterroles rolebindings roles"),
    ("resource.k8s.io", "deviceclasses devicetaintrules resourceclaims resourceclaimtemplates resourceslices"),
    ("scheduling.k8s.io", "podgroups priorityclasses workloads"),
    (
        "storage.k8s.io",
        "csidrivers csinodes csistoragecapacities storageclasses volumeattachments volumeattributesclasses",
    ),
    ("storagemigration.k8s.io", "storageversionmigrations"),
    ("extensions", "daemonsets deployments ingresses networkpolicies podsecuritypolicies replicasets"),
];

/// Those of requests, and those that admission asks about.
pub const VERBS: &str = "get list watch create update patch delete deletecollection approve attest bind escalate \
                         impersonate proxy sign use";

/// The verb of a request for a path is its HTTP method.
pub const PATH_VERBS: &str = "get post put patch delete head options";

pub const SUBRESOURCES: &str = "approval attach binding ephemeralcontainers eviction exec finalizers finalize log logs \
                                metrics portforward proxy resize scale spec stats status token";

/// Each group and plural.
pub fn builtin() -> impl Iterator<Item = (&'static str, &'static str)> {
    RESOURCES.iter().flat_map(|(group, plurals)| plurals.split_whitespace().map(|plural| (*group, plural)))
}

pub fn is_builtin_group(group: &str) -> bool {
    RESOURCES.iter().any(|(known, _)| *known == group)
}
