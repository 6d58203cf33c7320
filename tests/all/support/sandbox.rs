//! One test's share of the cluster. All that it makes carries its tag, and kubectl shows what became of it.

use std::{
    collections::BTreeSet,
    ops::{Deref, DerefMut},
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Helm, Workspace, eventually, given};

static CLUSTER: RwLock<()> = RwLock::new(());
/// Every tag starts with this.
const MARK: &str = "zq";

pub struct Sandbox {
    workspace: Workspace,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    _alone: Option<RwLockWriteGuard<'static, ()>>,
}

/// Each object's API version, kind, namespace, name and UID.
#[derive(Clone)]
pub struct Listing(BTreeSet<String>);

impl Deref for Sandbox {
    type Target = Workspace;
    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl DerefMut for Sandbox {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}

impl Sandbox {
    /// With the namespace `@`.
    pub fn new(helm: Helm) -> Option<Self> {
        Self::open(helm, Some(CLUSTER.read().unwrap_or_else(PoisonError::into_inner)), None)
    }

    /// For a test that disturbs the whole cluster.
    pub fn alone(helm: Helm) -> Option<Self> {
        Self::open(helm, None, Some(CLUSTER.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn open(
        helm: Helm,
        shared: Option<RwLockReadGuard<'static, ()>>,
        alone: Option<RwLockWriteGuard<'static, ()>>,
    ) -> Option<Self> {
        let mut workspace = Workspace::new();
        workspace.kubeconfig = given("DUNNAGE_TEST_KUBECONFIG")?;
        workspace.tag = MARK.chars().chain(std::iter::repeat_with(fastrand::lowercase).take(5)).collect();
        workspace.helm = helm;
        let sandbox = Self { workspace, _shared: shared, _alone: alone };
        sandbox.namespace("@");
        Some(sandbox)
    }

    pub fn namespace(&self, name: &str) {
        self.apply(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}"));
        eventually("the namespace has its ServiceAccount and its CA", || {
            self.exists(&format!("-n {name} serviceaccount/default configmap/kube-root-ca.crt"))
        });
    }

    /// Restricted Pod Security, and a LimitRange whose defaults are below the operator's requests.
    pub fn harden(&self, namespace: &str) {
        self.ok(&format!("kubectl label namespace {namespace} pod-security.kubernetes.io/enforce=restricted"));
        let limits = "{limits: [{type: Container, default: {cpu: 20m, memory: 32Mi}}]}";
        self.apply(&format!(
            "{{apiVersion: v1, kind: LimitRange, metadata: {{name: low, namespace: {namespace}}}, spec: {limits}}}"
        ));
    }

    /// As a person would, or as the program `manager`.
    #[track_caller]
    pub fn apply_as(&self, manager: &str, objects: &str) {
        let file = format!("objects-{}.yaml", fastrand::u32(..));
        self.write(&file, format!("---\n{objects}"));
        // A new CRD's kind is served a moment later.
        let started = Instant::now();
        loop {
            let output =
                self.run(&format!("kubectl apply --server-side --validate=false --field-manager={manager} -f {file}"));
            if output.code == 0
                || !output.stderr.contains("no matches for kind")
                || started.elapsed() > Duration::from_secs(20)
            {
                output.ok();
                return;
            }
        }
    }

    #[track_caller]
    pub fn apply(&self, objects: &str) {
        self.apply_as("kubectl", objects);
    }

    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        self.ok(&format!("kubectl get -o json {what}")).json()
    }

    /// A failure of any other kind is no sign that it is absent.
    #[track_caller]
    pub fn exists(&self, what: &str) -> bool {
        let output = self.run(&format!("kubectl get {what}"));
        let is_absent =
            ["(NotFound)", "doesn't have a resource type"].iter().any(|words| output.stderr.contains(words));
        assert!(output.code == 0 || is_absent, "cannot tell whether {what} exists: {}", output.stderr);
        output.code == 0
    }

    /// Also asserts that it is not being deleted.
    #[track_caller]
    pub fn uid(&self, what: &str) -> Value {
        let metadata = self.get(what)["metadata"].take();
        assert!(metadata["deletionTimestamp"].is_null(), "{what} is being deleted");
        metadata["uid"].clone()
    }

    /// A Widget with no pods.
    pub fn plant_widget(&self, namespace: &str, name: &str, metadata: &str) {
        self.apply(&format!("{{apiVersion: @.test/v1, kind: Widget, metadata: {{name: {name}, namespace: {namespace}, {metadata}}}, spec: {{}}}}"));
    }

    /// A Widget that the operator has reconciled.
    #[track_caller]
    pub fn widget(&self, namespace: &str, name: &str) {
        super::next_second();
        self.plant_widget(namespace, name, "");
        self.ok(&format!("kubectl wait -n {namespace} widgets.@.test/{name} --for=condition=Ready --timeout=90s"));
    }

    /// The current context alone, with the contents of the files that it names.
    pub fn read_kubeconfig(&self) -> Value {
        self.ok("kubectl config view --raw --minify --flatten -o json").json()
    }

    /// Goes on as a new ServiceAccount with a ClusterRole's rights in one namespace.
    pub fn become_user(&mut self, role: &str, namespace: &str) {
        self.ok(&format!("kubectl create serviceaccount user -n {namespace}"));
        self.ok(&format!(
            "kubectl create rolebinding user -n {namespace} --clusterrole={role} --serviceaccount={namespace}:user"
        ));
        let token = self.ok(&format!("kubectl create token user -n {namespace}")).stdout;
        let mut config = self.read_kubeconfig();
        config["users"][0]["user"] = json!({"token": token.trim()});
        self.write_exactly("user.kubeconfig", config.to_string());
        self.kubeconfig = self.path("user.kubeconfig");
    }

    pub fn become_admin(&mut self) {
        self.kubeconfig = given("DUNNAGE_TEST_KUBECONFIG").unwrap();
    }

    fn is_another_tests(&self, line: &str) -> bool {
        line.contains(MARK) && !line.contains(&self.tag)
    }

    /// Every object of every kind, but for other tests' and those that Kubernetes makes and drops by itself.
    pub fn listing(&self) -> Listing {
        let kinds = self.run("kubectl api-resources --verbs=list,delete -o name").stdout;
        let is_noise = |kind: &str| ["events", "ipaddresses"].contains(&kind.split('.').next().unwrap());
        let kinds: Vec<_> = kinds.lines().filter(|kind| !is_noise(kind) && !self.is_another_tests(kind)).collect();
        assert!(kinds.len() > 30, "{kinds:?}");
        let columns = "A:.apiVersion,K:.kind,S:.metadata.namespace,N:.metadata.name,U:.metadata.uid";
        let listed =
            self.ok(&format!("kubectl get {} -A --no-headers -o custom-columns={columns}", kinds.join(","))).stdout;
        let is_heartbeat = |line: &str| {
            ["Lease kube-system apiserver-", "Lease kube-node-lease "].iter().any(|lease| line.contains(lease))
        };
        let lines = listed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        Listing(lines.filter(|line| !self.is_another_tests(line) && !is_heartbeat(line)).collect())
    }

    /// What came, and what went, since `before`.
    fn changes(&self, before: &Listing) -> (Vec<String>, Vec<String>) {
        let now = self.listing();
        (now.0.difference(&before.0).cloned().collect(), before.0.difference(&now.0).cloned().collect())
    }

    /// Asserts that nothing of `before` is gone, and that exactly the objects named by `extras` have come.
    #[track_caller]
    pub fn assert_as_before(&self, before: &Listing, extras: &[&str]) {
        let (mut came, went) = self.changes(before);
        assert!(went.is_empty(), "these were deleted: {went:#?}");
        // Kubernetes keeps this beside a CRD, and removes it a moment later.
        came.retain(|line| !(line.contains(" APIService ") && line.contains(&self.tag)));
        for extra in extras.iter().map(|extra| self.fill(extra)) {
            let count = came.len();
            came.retain(|line| !line.contains(&extra));
            assert!(came.len() < count, "{extra} should be there");
        }
        assert!(came.is_empty(), "these are left: {came:#?}");
    }

    /// As [`assert_as_before`](Self::assert_as_before), after garbage collection: plain Helm does not wait for it.
    #[track_caller]
    pub fn assert_settles(&self, before: &Listing, extras: &[&str]) {
        let started = Instant::now();
        let is_expected = |line: &String| {
            line.contains(" APIService ") || extras.iter().any(|extra| line.contains(&self.fill(extra)))
        };
        while !self.changes(before).0.iter().all(is_expected) && started.elapsed() < Duration::from_secs(45) {
            std::thread::sleep(Duration::from_secs(1));
        }
        self.assert_as_before(before, extras);
    }
}

impl Listing {
    /// Adds what has come since `earlier`, such as bystanders planted in the middle of a test.
    pub fn and_planted(&mut self, sandbox: &Sandbox, names: &[&str]) {
        let now = sandbox.listing();
        for name in names.iter().map(|name| sandbox.fill(name)) {
            let planted: Vec<_> = now.0.iter().filter(|line| line.contains(&name)).cloned().collect();
            assert!(!planted.is_empty(), "{name} was not planted");
            self.0.extend(planted);
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.become_admin();
        let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,apiservices,crds,namespaces,clusterroles,clusterrolebindings,priorityclasses,persistentvolumes";
        let names = self.run(&format!("kubectl get {kinds} -o name")).stdout;
        let ours: Vec<_> = names.lines().filter(|name| name.contains(&self.tag)).collect();
        self.run(&format!("kubectl delete --wait=false --ignore-not-found {}", ours.join(" ")));
        for crd in ours.iter().filter_map(|name| name.strip_prefix("customresourcedefinition.apiextensions.k8s.io/")) {
            for line in self
                .run(&format!(
                    "kubectl get {crd} -A --no-headers -o custom-columns=S:.metadata.namespace,N:.metadata.name"
                ))
                .stdout
                .lines()
            {
                self.run(&format!(
                    r#"kubectl patch {crd} -n {line} --type=merge -p {{"metadata":{{"finalizers":null}}}}"#
                ));
            }
        }
    }
}
