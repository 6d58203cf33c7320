//! The cluster's certificates and configuration files.

use std::{fs, path::Path};

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::json;
use sha2::{Digest, Sha256};

pub const NODE_ADDRESS: &str = "10.250.0.1";
pub const POD_NETWORK: &str = "10.244.0.0/24";

fn authority(name: &str) -> CertificateParams {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, name);
    authority
}

/// The API server shows this certificate to aggregated APIs, which refuse it without one.
fn write_front_proxy(folder: &Path) -> Result<()> {
    let (authority_key, client_key) = (KeyPair::generate()?, KeyPair::generate()?);
    let authority = authority("dunnage test front proxy");
    fs::write(folder.join("proxy-ca.crt"), authority.self_signed(&authority_key)?.pem())?;
    let client = CertificateParams::default().signed_by(&client_key, &Issuer::new(authority, authority_key))?;
    fs::write(folder.join("proxy.crt"), client.pem())?;
    Ok(fs::write(folder.join("proxy.key"), client_key.serialize_pem())?)
}

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir(folder.join("log"))?;
    fs::create_dir(folder.join("cni"))?;
    let (authority_key, server_key) = (KeyPair::generate()?, KeyPair::generate()?);
    let authority = authority("dunnage test cluster");
    fs::write(folder.join("ca.crt"), authority.self_signed(&authority_key)?.pem())?;
    let server =
        CertificateParams::new(["127.0.0.1", NODE_ADDRESS, "10.96.0.1", "kubernetes.default.svc"].map(String::from))?;
    fs::write(folder.join("tls.crt"), server.signed_by(&server_key, &Issuer::new(authority, authority_key))?.pem())?;
    fs::write(folder.join("tls.key"), server_key.serialize_pem())?;
    fs::write(folder.join("tls.pub"), server_key.public_key_pem())?;
    write_front_proxy(folder)?;
    let clients_key = KeyPair::generate()?;
    fs::write(folder.join("clients.crt"), self::authority("dunnage test clients").self_signed(&clients_key)?.pem())?;
    fs::write(folder.join("clients.key"), clients_key.serialize_pem())?;
    let token: String =
        Sha256::digest(KeyPair::generate()?.serialize_der()).iter().map(|byte| format!("{byte:02x}")).collect();
    fs::write(folder.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;

    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": folder.join("ca.crt")}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    });
    // A temporary file is readable by its owner alone, as Helm wants.
    let private = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&private, kubeconfig.to_string())?;
    private.persist(folder.join("kubeconfig"))?;

    let addresses = json!({
        "type": "host-local",
        "dataDir": folder.join("cni/leases"),
        "subnet": POD_NETWORK,
        "routes": [{"dst": "0.0.0.0/0"}],
    });
    let bridge = json!({"type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true, "ipam": addresses});
    fs::write(
        folder.join("cni/pods.conflist"),
        json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}).to_string(),
    )?;
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{}", folder.join("containerd.sock").display()),
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "evictionHard": {},
        "imageGCHighThresholdPercent": 100,
        "failSwapOn": false,
        "serializeImagePulls": false,
        // Operators that write their own certificates wait for this before they see them in a volume.
        "syncFrequency": "10s",
        "resolvConf": "",
        // Nothing answers there, but without it every pod gets a warning.
        "clusterDNS": ["10.96.0.10"],
        "podLogsDir": folder.join("log/pods"),
    });
    fs::write(folder.join("kubelet.json"), kubelet.to_string())?;
    let quoted = |name: &str| json!(folder.join(name));
    let containerd = [
        format!(
            "version = 2\nroot = {}\nstate = \"/run/containerd\"\ngrpc.address = {}",
            quoted("containerd"),
            quoted("containerd.sock")
        ),
        format!("[plugins.\"io.containerd.grpc.v1.cri\"]\nsandbox_image = \"{}\"", crate::images::PAUSE),
        format!(
            "restrict_oom_score_adj = true\ndisable_apparmor = true\ncni = {{ bin_dir = \"/usr/lib/cni\", conf_dir = {} }}\n",
            quoted("cni")
        ),
    ];
    Ok(fs::write(folder.join("containerd.toml"), containerd.join("\n"))?)
}
