//! Dry runs, over one connection: kubectl would take a process for each.

use kube::{Client, Config, config::Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Sandbox, eventually};

pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub struct Server {
    runtime: Runtime,
    client: Client,
    namespace: String,
}

/// A CRD, for as long as this lives.
pub struct Installed<'a> {
    server: &'a Server,
    crd: Value,
}

impl Server {
    pub fn of(sandbox: &Sandbox) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let config = Config::try_from(Kubeconfig::read_from(&sandbox.kubeconfig).unwrap()).unwrap();
        let client = runtime.block_on(async { Client::try_from(config).unwrap() });
        Self { runtime, client, namespace: sandbox.tag.clone() }
    }

    /// A refusal gives its message. Any other failure is no verdict.
    fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let request = http::Request::builder().method(method).uri(path).header("Content-Type", "application/json");
        match self.runtime.block_on(self.client.request(request.body(body.to_string().into_bytes()).unwrap())) {
            Ok(answer) => Ok(answer),
            Err(kube::Error::Api(status)) if [400, 404, 422].contains(&status.code) => Err(status.message),
            // Its own validation panics on `selectableFields` beside a schema that it cannot read.
            Err(kube::Error::Service(error)) if body.to_string().contains("selectableFields") => Err(error.to_string()),
            Err(error) => panic!("{error}\n{body}"),
        }
    }

    /// Strictly, as kubectl does.
    pub fn try_create(&self, path: &str, object: &Value) -> Result<Value, String> {
        self.send("POST", &format!("{path}?dryRun=All&fieldValidation=Strict"), object)
    }

    pub fn install(&self, crd: &Value) -> Installed<'_> {
        let installed = Installed { server: self, crd: self.send("POST", CRDS, crd).unwrap() };
        eventually("the CRD is served", || installed.try_store(&json!({})).is_ok());
        installed
    }
}

impl Installed<'_> {
    /// The `spec` as the server would store it.
    pub fn try_store(&self, spec: &Value) -> Result<Value, String> {
        let (group, names) = (self.crd["spec"]["group"].as_str().unwrap(), &self.crd["spec"]["names"]);
        let path =
            format!("/apis/{group}/v1/namespaces/{}/{}", self.server.namespace, names["plural"].as_str().unwrap());
        let object = json!({"apiVersion": format!("{group}/v1"), "kind": names["kind"], "metadata": {"name": "a"}, "spec": spec});
        self.server
            .send("POST", &format!("{path}?dryRun=All&fieldValidation=Ignore"), &object)
            .map(|mut stored| stored["spec"].take())
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        let _ = self.server.send(
            "DELETE",
            &format!("{CRDS}/{}", self.crd["metadata"]["name"].as_str().unwrap()),
            &json!({}),
        );
    }
}
