//! For each Widget: a Deployment, and a record that the finalizer removes.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, GroupVersionKind, Object, Patch, PatchParams, PostParams},
    runtime::{
        Controller, controller,
        controller::Action,
        finalizer::{self, Event, finalizer},
        watcher,
    },
};
use serde_json::json;
use widget_operator::{FINALIZER, Fault, MADE_BY, WidgetSpec, WidgetStatus};

/// A Widget of the API group that the operator is told.
type Widget = Object<WidgetSpec, WidgetStatus>;

const MANAGER: &str = "widget-operator";

pub struct Operator {
    pub client: Client,
    pub group: String,
    pub fault: Fault,
    /// Of a Widget's pods.
    pub image: String,
}

impl Operator {
    fn resource(&self) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk(&self.group, "v1", "Widget"))
    }

    /// `watched` has commas between namespaces, and is empty for all.
    pub async fn run(self, watched: &str) -> Result<()> {
        if self.fault == Fault::Leftovers {
            let secret: Secret = serde_json::from_value(
                json!({"metadata": {"name": "widget-signing-key"}, "stringData": {"key": "example"}}),
            )?;
            let options = PostParams { field_manager: Some(MANAGER.into()), ..PostParams::default() };
            // It is there already after a restart.
            let _ = Api::default_namespaced(self.client.clone()).create(&options, &secret).await;
        }
        let operator = Arc::new(self);
        let watched =
            if operator.fault == Fault::OwnNamespaceOnly { operator.client.default_namespace() } else { watched };
        let control = |namespace: &str| {
            let (client, resource) = (operator.client.clone(), operator.resource());
            let widgets: Api<Widget> = if namespace.is_empty() {
                Api::all_with(client, &resource)
            } else {
                Api::namespaced_with(client, namespace, &resource)
            };
            let retry = |_, _: &_, _| Action::requeue(Duration::from_secs(1));
            let controller = Controller::new_with(widgets, watcher::Config::default(), resource)
                .with_config(controller::Config::default().concurrency(8));
            controller.run(reconcile, retry, operator.clone()).for_each(async |result| match result {
                Err(controller::Error::ObjectNotFound(_)) | Ok(_) => {}
                Err(error) => eprintln!("{:#}", anyhow::Error::from(error)),
            })
        };
        futures::future::join_all(watched.split(',').map(control)).await;
        Ok(())
    }

    async fn record(&self, widget: &Widget) -> kube::Result<()> {
        let name = format!("widget-{}", widget.name_any());
        // The finalizer is not enough: the API server can finish a delete that began just before it was added.
        let owners = Vec::from_iter(widget.owner_ref(&self.resource()).filter(|_| self.fault != Fault::LateCreate));
        let metadata = json!({"name": name, "labels": {MADE_BY.0: MADE_BY.1}, "ownerReferences": owners});
        let record = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"message": widget.spec.message},
        });
        self.beside::<ConfigMap>(widget)
            .patch(&name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(record))
            .await
            .map(drop)
    }

    async fn apply(&self, widget: &Widget, widgets: &Api<Widget>) -> kube::Result<Action> {
        if self.fault != Fault::LateCreate {
            self.record(widget).await?;
        }
        let name = widget.name_any();
        let labels = json!({MADE_BY.0: MADE_BY.1, "widget": name});
        let resources = match self.fault {
            Fault::NoLimits => json!({"requests": {"cpu": "200m", "memory": "256Mi"}}),
            _ => json!({"requests": {"cpu": "1m", "memory": "16Mi"}, "limits": {"cpu": "100m", "memory": "16Mi"}}),
        };
        let container = json!({
            "name": "widget",
            "image": self.image,
            "command": ["/bin/sh", "-c", "trap exit TERM; echo \"$MESSAGE\"; sleep 2147483647 & wait"],
            "env": [{"name": "MESSAGE", "value": widget.spec.message}],
            "resources": resources,
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        let pod = json!({
            "containers": [container],
            "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        });
        let owners = Vec::from_iter(widget.owner_ref(&self.resource()).filter(|_| self.fault != Fault::NoOwner));
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "labels": labels, "ownerReferences": owners},
            "spec": {
                "replicas": widget.spec.replicas,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        });
        self.beside::<Deployment>(widget)
            .patch(&name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(deployment))
            .await?;
        let status = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        widgets.patch_status(&name, &PatchParams::apply(MANAGER), &Patch::Merge(status)).await?;
        Ok(Action::await_change())
    }

    async fn clean_up(&self, widget: &Widget) -> kube::Result<Action> {
        match self
            .beside::<ConfigMap>(widget)
            .delete(&format!("widget-{}", widget.name_any()), &Default::default())
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(Action::await_change()),
            result => result.map(|_| Action::await_change()),
        }
    }

    fn beside<K: Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>>(
        &self,
        widget: &Widget,
    ) -> Api<K> {
        Api::namespaced(self.client.clone(), &widget.namespace().unwrap_or_default())
    }
}

async fn reconcile(widget: Arc<Widget>, operator: Arc<Operator>) -> Result<Action, finalizer::Error<kube::Error>> {
    crate::metrics::count_reconcile();
    if operator.fault == Fault::LateCreate && widget.finalizers().is_empty() {
        let (widget, operator) = (widget.clone(), operator.clone());
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            operator.record(&widget).await
        });
    }
    let widgets =
        Api::namespaced_with(operator.client.clone(), &widget.namespace().unwrap_or_default(), &operator.resource());
    finalizer(&widgets, FINALIZER, widget, |event| async {
        match event {
            Event::Apply(widget) => operator.apply(&widget, &widgets).await,
            Event::Cleanup(widget) => operator.clean_up(&widget).await,
        }
    })
    .await
}
