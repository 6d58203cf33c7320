//! Runs the cluster, inside its namespaces. When this process ends, the kernel ends all the others.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{
    config::{NODE_ADDRESS, POD_NETWORK},
    wait_for,
};
use crate::process::Run;

/// Written once everything has been started.
pub const STARTED: &str = "started";
/// A test writes this file to have the API server killed and started again. It is removed when that one is ready.
pub const RESTART: &str = "restart";

fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).stdin(Stdio::null());
    command
}

fn start(line: &str) -> Result<Child> {
    let mut command = command(line);
    let log = File::options().create(true).append(true).open(format!("log/{}.log", command.get_program().display()))?;
    command.stdout(log.try_clone()?).stderr(log).spawn().with_context(|| format!("cannot start {line}"))
}

fn isolate() -> Result<()> {
    ensure!(
        std::fs::read_to_string("/proc/self/status")?.contains("\nPPid:\t1\n") && std::process::id() < 10,
        "this runs only in the cluster's own namespaces"
    );
    fs::write("/proc/sys/kernel/hostname", "node")?;
    command("mount --make-rshared /").run()?;
    for folder in ["/run", "/var/log", "/var/lib"] {
        command(&format!("mount -t tmpfs none {folder}")).run()?;
    }
    // The kubelet rewrites these, so it gets copies.
    for key in [
        "vm/overcommit_memory",
        "vm/panic_on_oom",
        "kernel/panic",
        "kernel/panic_on_oops",
        "kernel/keys/root_maxkeys",
        "kernel/keys/root_maxbytes",
    ] {
        let (real, copy) = (format!("/proc/sys/{key}"), format!("/run/{}", key.replace('/', ".")));
        fs::write(&copy, fs::read(&real)?)?;
        command(&format!("mount --bind {copy} {real}")).run()?;
    }
    // Mounted anew, each hierarchy has the caller's own group as its root.
    for mount in fs::read_to_string("/proc/mounts")?.lines() {
        if let [_, path, kind @ ("cgroup" | "cgroup2"), options, ..] = mount.split(' ').collect::<Vec<_>>()[..] {
            command(&format!("umount {path}")).run()?;
            command(&format!("mount -t {kind} -o {options} cgroup {path}")).run()?;
        }
    }
    let address = format!("addr add {NODE_ADDRESS}/24 dev node");
    ["link set lo up", "link add node type bridge", &address, "link set node up", "route add default dev node"]
        .iter()
        .try_for_each(|step| command(&format!("ip {step}")).run())
}

fn start_api_server() -> Result<Child> {
    let mut server = start(&format!(
        "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address={NODE_ADDRESS} \
         --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
         --client-ca-file=clients.crt \
         --proxy-client-cert-file=proxy.crt --proxy-client-key-file=proxy.key \
         --requestheader-client-ca-file=proxy-ca.crt --requestheader-username-headers=X-Remote-User \
         --requestheader-group-headers=X-Remote-Group --requestheader-extra-headers-prefix=X-Remote-Extra- \
         --feature-gates=SizeBasedListCostEstimate=false,MutatingAdmissionPolicy=true \
         --runtime-config=admissionregistration.k8s.io/v1beta1=true \
         --enable-admission-plugins=OwnerReferencesPermissionEnforcement \
         --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 --allow-privileged \
         --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=InternalIP \
         --service-account-key-file=tls.pub --service-account-signing-key-file=tls.key"
    ))?;
    wait_for("the API server", || {
        if server.try_wait()?.is_some() { Ok(String::new()) } else { command("kubectl get --raw /readyz").read() }
    })?;
    ensure!(server.try_wait()?.is_none(), "the API server ended");
    Ok(server)
}

pub fn run(folder: &Path, progress_interval: &str) -> Result<()> {
    std::env::set_current_dir(folder)?;
    isolate()?;
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_to_end(&mut Vec::new());
        std::process::exit(0);
    });
    start(&format!("etcd --data-dir=/run/etcd --experimental-watch-progress-notify-interval={progress_interval}"))?;
    start("containerd --config containerd.toml")?;
    let mut api_server = start_api_server()?;
    let client = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0";
    start(&format!(
        "kube-controller-manager {client} --root-ca-file=ca.crt --service-account-private-key-file=tls.key --kube-api-qps=200 --kube-api-burst=400"
    ))?;
    start(&format!("kube-scheduler {client}"))?;
    start(&format!(
        "kube-proxy --kubeconfig=kubeconfig --cluster-cidr={POD_NETWORK} --conntrack-max-per-core=0 \
         --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0"
    ))?;
    start(&format!(
        "kubelet --kubeconfig=kubeconfig --config=kubelet.json --root-dir={}/kubelet --node-ip={NODE_ADDRESS}",
        folder.display()
    ))?;
    fs::write(STARTED, "")?;
    loop {
        std::thread::sleep(Duration::from_millis(50));
        if Path::new(RESTART).exists() {
            api_server.kill()?;
            api_server.wait()?;
            api_server = start_api_server()?;
            fs::remove_file(RESTART)?;
        }
    }
}
