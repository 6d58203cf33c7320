//! The operators, and how each is installed and given work.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{Tracking, bystanders};
use crate::support::{Output, Sandbox, given, project, skip};

const FOLDER: &str = "DUNNAGE_TEST_OPERATORS";
const DASK_CHART: &str = "DUNNAGE_TEST_DASK_CHART";
const TIMEOUT: Duration = Duration::from_secs(240);

/// The folder `name` beside this file has its `values.yaml` and `resources.yaml`, and may have `needs.yaml`: other
/// people's objects that the resources refer to.
pub struct Operator {
    pub name: &'static str,
    pub release: &'static str,
    pub namespace: &'static str,
    /// The name and the labels of its Deployment, and its main kind, for look-alikes.
    pub workload: &'static str,
    pub labels: &'static str,
    pub kind: &'static str,
    pub object_to_copy: &'static str,
    /// kubectl commands that succeed once it has done its work.
    signs_of_work: &'static [&'static str],
}

pub const DASK: Operator = Operator {
    name: "dask",
    release: "dask",
    namespace: "dask-operator",
    workload: "dask-dask-kubernetes-operator",
    labels: "{app.kubernetes.io/name: dask-kubernetes-operator, app.kubernetes.io/instance: dask}",
    kind: "DaskCluster",
    object_to_copy: "-n team-a service/analysis-scheduler",
    signs_of_work: &[
        "wait -n team-a pods -l dask.org/component=worker --for=condition=Ready",
        "wait -n dask-operator pods -l dask.org/component=worker --for=condition=Ready",
        "wait -n dask-operator pod/nightly-runner --for=condition=Ready",
    ],
};

pub const PROMETHEUS: Operator = Operator {
    name: "prometheus",
    release: "kps",
    namespace: "monitoring",
    workload: "kps-kube-prometheus-stack-operator",
    labels: "{app: kube-prometheus-stack-operator, release: kps, app.kubernetes.io/instance: kps, \
             app.kubernetes.io/name: kube-prometheus-stack-prometheus-operator, \
             app.kubernetes.io/managed-by: prometheus-operator}",
    kind: "ServiceMonitor",
    object_to_copy: "-n kube-system service/kps-kube-prometheus-stack-kubelet",
    signs_of_work: &[
        "get -n kube-system endpoints/kps-kube-prometheus-stack-kubelet",
        "get -n monitoring pod/prometheus-kps-kube-prometheus-stack-prometheus-0",
        "get -n monitoring pod/alertmanager-kps-kube-prometheus-stack-alertmanager-0",
        "get -n team-a pod/prometheus-team-0 persistentvolumeclaim/prometheus-team-db-prometheus-team-0",
    ],
};

pub const KEDA: Operator = Operator {
    name: "keda",
    release: "keda",
    namespace: "keda",
    workload: "keda-operator",
    labels: "{app: keda-operator, app.kubernetes.io/name: keda-operator, app.kubernetes.io/instance: keda, \
             app.kubernetes.io/part-of: keda-operator}",
    kind: "ScaledObject",
    object_to_copy: "-n keda secret/kedaorg-certs",
    signs_of_work: &[
        "wait apiservice/v1beta1.external.metrics.k8s.io --for=condition=Available",
        "wait -n team-a scaledobjects.keda.sh/checkout --for=condition=Ready",
        "get -n team-a horizontalpodautoscaler/keda-hpa-checkout",
        "wait -n team-b jobs -l scaledjob.keda.sh/name=mailer --for=jsonpath={.status.ready}=1",
    ],
};

pub const GATEKEEPER: Operator = Operator {
    name: "gatekeeper",
    release: "gatekeeper",
    namespace: "gatekeeper-system",
    workload: "gatekeeper-controller-manager",
    labels: "{app: gatekeeper, chart: gatekeeper, release: gatekeeper, gatekeeper.sh/system: 'yes'}",
    kind: "ConstraintTemplate",
    object_to_copy: "-n gatekeeper-system secret/gatekeeper-webhook-server-cert",
    signs_of_work: &[
        "wait constrainttemplates.templates.gatekeeper.sh/ownerlabel --for=jsonpath={.status.byPod[1].id}",
        "wait ownerlabel.constraints.gatekeeper.sh/namespaces --for=jsonpath={.status.byPod[1].id}",
        "wait assignmetadata/reviewed --for=jsonpath={.status.byPod[1].id}",
        "get validatingadmissionpolicy/gatekeeper-replicalimit",
        "get validatingadmissionpolicybinding/gatekeeper-deployments",
    ],
};

pub const SECONDARY_SCHEDULER: Operator = Operator {
    name: "secondary-scheduler",
    release: "secondary-scheduler",
    namespace: "openshift-secondary-scheduler-operator",
    workload: "secondary-scheduler-operator",
    labels: "{app: secondary-scheduler, name: secondary-scheduler-operator}",
    kind: "SecondaryScheduler",
    object_to_copy: "-n openshift-secondary-scheduler-operator serviceaccount/secondary-scheduler",
    signs_of_work: &["wait -n openshift-secondary-scheduler-operator pods -l app=secondary-scheduler --for=create"],
};

const ALL: [&Operator; 5] = [&DASK, &PROMETHEUS, &KEDA, &GATEKEEPER, &SECONDARY_SCHEDULER];

/// The last attempt.
fn retry(sandbox: &Sandbox, line: &str) -> Output {
    let started = Instant::now();
    loop {
        let output = sandbox.run(line);
        if output.code == 0 || started.elapsed() > TIMEOUT {
            return output;
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// Kinds and webhooks may take a while to be served.
#[track_caller]
pub fn apply(sandbox: &Sandbox, objects: &str) {
    sandbox.write_exactly("objects.yaml", format!("---\n{objects}"));
    retry(sandbox, "kubectl apply --validate=false -f objects.yaml").ok();
}

impl Operator {
    fn chart(&self) -> Option<PathBuf> {
        if self.name == DASK.name {
            return std::env::var_os(DASK_CHART).map(Into::into);
        }
        Some(PathBuf::from(std::env::var_os(FOLDER)?).join(self.name).join("chart")).filter(|chart| chart.is_dir())
    }

    /// If not, the test says that it is skipped. Only for the one on kopf is that a failure in CI.
    pub fn is_given(&self) -> bool {
        if self.name == DASK.name {
            return given(DASK_CHART).is_some();
        }
        self.chart().ok_or_else(|| skip(&format!("{FOLDER} names no folder with {}/chart", self.name))).is_ok()
    }

    /// The next two that are there, so that each is also a neighbour of two.
    pub fn neighbours(&self) -> Vec<&'static Self> {
        let following = ALL.into_iter().cycle().skip_while(|other| other.name != self.name).skip(1).take(ALL.len() - 1);
        following.filter(|other| other.chart().is_some()).take(2).collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        project("tests/all/real_operators").join(self.name).join(name)
    }

    pub fn prepare(&self, sandbox: &Sandbox) {
        bystanders::create_namespace(sandbox, self.namespace);
        if self.file("needs.yaml").exists() {
            apply(sandbox, &std::fs::read_to_string(self.file("needs.yaml")).unwrap());
        }
    }

    /// `installer` ends with the word before the chart's path.
    fn install_with(&self, sandbox: &Sandbox, installer: &str) {
        let mut command = sandbox.command(installer);
        command.arg(self.chart().unwrap()).args(["-n", self.namespace, "--values"]).arg(self.file("values.yaml"));
        self.expect(sandbox, Output::of(command.arg(format!("--timeout={}s", TIMEOUT.as_secs()))));
    }

    pub fn install(&self, sandbox: &Sandbox, tracking: Tracking) {
        let flag = if tracking == Tracking::On { "--track" } else { "" };
        self.install_with(sandbox, &format!("dunnage install {} {flag} --chart", self.release));
    }

    pub fn install_with_helm(&self, sandbox: &Sandbox) {
        self.install_with(sandbox, &format!("helm install --wait=legacy {}", self.release));
    }

    pub fn put_to_work(&self, sandbox: &Sandbox) {
        apply(sandbox, &std::fs::read_to_string(self.file("resources.yaml")).unwrap());
        for sign in self.signs_of_work {
            self.expect(sandbox, retry(sandbox, &format!("kubectl {sign}")));
        }
    }

    pub fn uninstall(&self, sandbox: &Sandbox) -> Output {
        let Self { release, namespace, .. } = self;
        sandbox.run(&format!(
            "dunnage uninstall {release} -n {namespace} --yes --crds delete --elsewhere delete --volumes delete -o json"
        ))
    }

    /// A failure comes with the end of the operator's log.
    fn expect(&self, sandbox: &Sandbox, output: Output) {
        if output.code != 0 {
            let log =
                sandbox.run(&format!("kubectl logs -n {} deployment/{} --tail=40", self.namespace, self.workload));
            println!("{}{}", sandbox.run("kubectl get pods -A").stdout, log.stdout);
        }
        output.ok();
    }
}
