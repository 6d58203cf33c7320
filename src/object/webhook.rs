//! How the API server reaches a webhook.

use serde_json::Value;

use super::view::view;

view! {
    /// A ValidatingWebhookConfiguration or a MutatingWebhookConfiguration.
    Configuration<'a> {
        webhooks: Vec<&'a Value> = "webhooks";
    }

    ClientConfig<'a> {
        service_name: Option<&'a str> = "service" / "name";
        service_namespace: Option<&'a str> = "service" / "namespace";
        port: Option<u64> = "service" / "port";
        path: &'a Value = "service" / "path";
    }

    Service<'a> {
        selector: &'a Value = "spec" / "selector";
        ports: Vec<ServicePort<'a>> = "spec" / "ports";
        exposure: Option<&'a str> = "spec" / "type";
        cluster_ip: Option<&'a str> = "spec" / "clusterIP";
    }

    ServicePort<'a> {
        port: Option<u64> = "port";
        /// A number or a name.
        target_port: &'a Value = "targetPort";
    }
}
