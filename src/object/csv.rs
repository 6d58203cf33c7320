//! A ClusterServiceVersion, and a bundle's dependencies.

use serde_json::Value;

use super::{install_mode::Mode, roles::PolicyRule, view::view};

view! {
    Csv<'a> {
        version: Option<&'a str> = "spec" / "version";
        min_kube_version: &'a Value = "spec" / "minKubeVersion";
        replaces: Option<&'a str> = "spec" / "replaces";
        skips: Vec<&'a str> = "spec" / "skips";
        display_name: &'a Value = "spec" / "displayName";
        description: &'a Value = "spec" / "description";
        provider: &'a Value = "spec" / "provider" / "name";
        keywords: &'a Value = "spec" / "keywords";
        maintainers: &'a Value = "spec" / "maintainers";
        links: &'a Value = "spec" / "links";
        icons: Vec<Icon<'a>> = "spec" / "icon";
        related_images: Vec<RelatedImage<'a>> = "spec" / "relatedImages";
        install_modes: Vec<InstallMode<'a>> = "spec" / "installModes";
        crd_descriptions: &'a Value = "spec" / "customresourcedefinitions";
        owned_crds: Vec<CrdDescription<'a>> = "spec" / "customresourcedefinitions" / "owned";
        required_crds: Vec<CrdDescription<'a>> = "spec" / "customresourcedefinitions" / "required";
        api_services: &'a Value = "spec" / "apiservicedefinitions";
        webhooks: Vec<WebhookDefinition<'a>> = "spec" / "webhookdefinitions";
        install: &'a Value = "spec" / "install";
        deployments: Vec<DeploymentEntry<'a>> = "spec" / "install" / "spec" / "deployments";
        permissions: Vec<Permission<'a>> = "spec" / "install" / "spec" / "permissions";
        cluster_permissions: Vec<Permission<'a>> = "spec" / "install" / "spec" / "clusterPermissions";
    }

    DeploymentEntry<'a> {
        name: &'a Value = "name";
        labels: &'a Value = "label";
        spec: &'a Value = "spec";
    }

    InstallMode<'a> {
        name: &'a str = "type";
        is_supported: bool = "supported";
    }

    /// The rules of one ServiceAccount.
    Permission<'a> {
        service_account: &'a str = "serviceAccountName";
        rules: Vec<PolicyRule<'a>> = "rules";
    }

    CrdDescription<'a> {
        name: &'a Value = "name";
        version: &'a Value = "version";
        kind: &'a Value = "kind";
    }

    WebhookDefinition<'a> {
        kind: &'a str = "type";
        rules: Vec<&'a Value> = "rules";
        deployment: &'a str = "deploymentName";
        path: &'a Value = "webhookPath";
        port: &'a Value = "containerPort";
        review_versions: &'a Value = "admissionReviewVersions";
        converted_crds: Vec<&'a str> = "conversionCRDs";
    }

    Icon<'a> {
        media_type: Option<&'a str> = "mediatype";
        base64: Option<&'a str> = "base64data";
    }

    RelatedImage<'a> {
        name: Option<&'a str> = "name";
        image: &'a Value = "image";
    }

    /// An entry of a bundle's dependencies or properties, or of the properties in its catalog entry.
    Property<'a> {
        name: &'a str = "type";
        package: &'a str = "value" / "packageName";
        version: &'a Value = "value" / "version";
        version_range: &'a Value = "value" / "versionRange";
        group: &'a str = "value" / "group";
        kind: &'a Value = "value" / "kind";
    }
}

impl<'a> Csv<'a> {
    /// The modes that it claims.
    pub fn modes(self) -> Vec<Mode> {
        let entries = self.install_modes();
        let is_claimed = |mode: &Mode| entries.iter().any(|entry| entry.name() == mode.name() && entry.is_supported());
        Mode::ALL.into_iter().filter(is_claimed).collect()
    }

    /// The names of the ServiceAccounts that OLM creates for it, sorted.
    pub fn service_accounts(self) -> Vec<&'a str> {
        let entries = [self.permissions(), self.cluster_permissions()].concat();
        let mut names: Vec<_> = entries.into_iter().map(Permission::service_account).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// The rules that these entries give one ServiceAccount.
pub fn rules_of<'a>(permissions: &[Permission<'a>], service_account: &str) -> Vec<PolicyRule<'a>> {
    let own = permissions.iter().filter(|entry| entry.service_account() == service_account);
    own.flat_map(|entry| entry.rules()).collect()
}
