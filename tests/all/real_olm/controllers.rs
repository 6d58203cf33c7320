//! Runs OLM's controllers beside the test, in the cluster's network, with a registry that they and the node pull from.

use std::{
    fs::File,
    path::PathBuf,
    process::Child,
    sync::mpsc::{RecvTimeoutError, Sender, channel},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::part;
use crate::{
    olm::script::Apis,
    support::{Output, Sandbox, Server, eventually, items},
};

const LOCALHOST: &str = "127.0.0.1 localhost\n";

pub struct Registry {
    _server: Server,
    /// containerd needs no TLS for this name.
    pub host: String,
}

impl Registry {
    pub fn start(sandbox: &Sandbox) -> Self {
        let server = Server::registry(sandbox, "{}").unwrap();
        Self { host: server.host.replace("127.0.0.1", "localhost"), _server: server }
    }

    /// An image with BusyBox and these programs in `/bin`.
    pub fn push_programs(&self, sandbox: &Sandbox, image: &str, programs: &[&str]) {
        // OLM probes its catalog servers with this program.
        sandbox.write_exactly("image/bin/grpc_health_probe", "#!/bin/sh\nnetstat -ltn | grep -q 50051\n");
        sandbox.ok("chmod +x image/bin/grpc_health_probe");
        sandbox.ok("cp /bin/busybox image/bin");
        for applet in ["sh", "cp", "netstat", "grep"] {
            sandbox.ok(&format!("ln -sf busybox image/bin/{applet}"));
        }
        for program in programs {
            Output::of(sandbox.command("cp -t image/bin").arg(part("bin").unwrap().join(program))).ok();
        }
        sandbox.ok("tar -C image -cf layer.tar bin");
        sandbox.ok(&format!("crane append --oci-empty-base -f layer.tar -t {}/{image}", self.host));
        sandbox.ok(&format!(
            "crane mutate --user 1001 --env PATH=/bin --set-platform linux/{} {}/{image}",
            architecture(),
            self.host
        ));
    }
}

fn architecture() -> &'static str {
    if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }
}

struct Program {
    process: Child,
    log: PathBuf,
}

impl Program {
    /// It gets what a pod would have: a ServiceAccount's token, and names for Services.
    fn start(sandbox: &Sandbox, name: &str, arguments: &str) -> Self {
        let (log, account) = (sandbox.path(&format!("{name}.log")), "/run/secrets/kubernetes.io/serviceaccount");
        sandbox.write_exactly("token", sandbox.ok("kubectl create token default -n @-olm").stdout.trim());
        sandbox.write_exactly("hosts", LOCALHOST);
        let script = format!(
            "mount -t tmpfs none /run && mkdir -p {account} && cp token {account} && mount --bind hosts /etc/hosts \
             && exec \"$0\" {}",
            sandbox.fill(arguments)
        );
        let (mut command, file) = (sandbox.command("unshare --mount sh -c"), File::create(&log).unwrap());
        command.arg(script).arg(part("bin").unwrap().join(name)).stdout(file.try_clone().unwrap()).stderr(file);
        Self { process: command.spawn().unwrap(), log }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap_or_default();
            println!("{}, newest first:", self.log.display());
            log.lines().rev().filter(|line| !line.starts_with('I')).take(12).for_each(|line| println!("{line:.400}"));
        }
    }
}

/// The fields go in this order: the controllers must outlive the objects that have their finalizers.
pub struct Olm<'a> {
    _apis: Apis<'a>,
    _programs: Vec<Program>,
    _names: Option<Sender<()>>,
}

impl<'a> Olm<'a> {
    pub fn v1(sandbox: &'a Sandbox, registry: &Registry) -> Self {
        let apis = Apis::of(sandbox, part("v1-crds").unwrap());
        sandbox.namespace("@-olm");
        let insecure = format!("[[registry]]\nlocation = \"{}\"\ninsecure = true\n", registry.host);
        sandbox.write(".home/.config/containers/registries.conf", insecure);
        std::fs::create_dir(sandbox.path("authorities")).unwrap();
        sandbox.ok("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=olm -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out authorities/tls.crt");
        let folder = |name: &str| sandbox.path(name).display().to_string();
        let catalogd = format!(
            "--system-namespace=@-olm --cache-dir={} --external-address=127.0.0.1:8443 --health-probe-bind-address=:8082 \
             --tls-cert=authorities/tls.crt --tls-key=tls.key",
            folder("catalogs")
        );
        let controller =
            format!("--system-namespace=@-olm --cache-path={} --catalogd-cas-dir=authorities", folder("bundles"));
        let programs = vec![
            Program::start(sandbox, "catalogd", &catalogd),
            Program::start(sandbox, "operator-controller", &controller),
        ];
        let authority = BASE64_STANDARD.encode(sandbox.read("authorities/tls.crt"));
        let client = format!(
            "{{url: 'https://127.0.0.1:9443/mutate-olm-operatorframework-io-v1-clustercatalog', caBundle: {authority}}}"
        );
        let rule = "{apiGroups: [olm.operatorframework.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [clustercatalogs]}";
        sandbox.apply(&format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: @-catalogd}}, \
             webhooks: [{{name: a.@.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {client}, rules: [{rule}]}}]}}"
        ));
        eventually("catalogd listens", || std::net::TcpStream::connect("127.0.0.1:9443").is_ok());
        Self { _apis: apis, _programs: programs, _names: None }
    }

    pub fn v0(sandbox: &'a Sandbox, registry: &Registry, crds: PathBuf) -> Self {
        let apis = Apis::of(sandbox, crds);
        sandbox.namespace("@-olm");
        registry.push_programs(sandbox, "tools:1", &["opm", "cpb", "copy-content"]);
        let names = serve_names(sandbox);
        let (tools, common) = (format!("{}/tools:1", registry.host), "--namespace=@-olm --writeStatusName=");
        let programs = vec![
            Program::start(sandbox, "olm", &format!("{common} --writePackageServerStatusName=")),
            Program::start(
                sandbox,
                "catalog",
                &format!("{common} --set-workload-user-id --opmImage={tools} --util-image={tools}"),
            ),
        ];
        Self { _apis: apis, _programs: programs, _names: Some(names) }
    }
}

/// The cluster has no DNS, so this keeps the file `hosts` current until the sender is dropped.
fn serve_names(sandbox: &Sandbox) -> Sender<()> {
    let (mut list, hosts, (sender, stop)) =
        (sandbox.command("kubectl get services -n @ -o json"), sandbox.path("hosts"), channel());
    std::thread::spawn(move || {
        while stop.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            let services: serde_json::Value = serde_json::from_str(&Output::of(&mut list).stdout).unwrap_or_default();
            let line = |service: &serde_json::Value| {
                let [name, namespace] = ["name", "namespace"].map(|field| service["metadata"][field].as_str().unwrap());
                format!("{} {name}.{namespace}.svc\n", service["spec"]["clusterIP"].as_str().unwrap())
            };
            let _ = std::fs::write(
                &hosts,
                LOCALHOST.to_owned() + &items(&services["items"]).iter().map(line).collect::<String>(),
            );
        }
    });
    sender
}
