use dunnage::{kind, Crd, Spec, Watch, Workload};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, PodSecurityContext, PodSpec, ResourceRequirements, SeccompProfile,
    SecurityContext,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResourceExt;

/// The tag is the version in Cargo.toml.
const IMAGE: &str = "ghcr.io/acme/my-operator:${dunnage.version}";

fn main() -> std::process::ExitCode {
    match Spec::from_cargo(concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml")) {
        Ok(package) => dunnage::run(describe(package)),
        Err(error) => {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        }
    }
}

/// `package` has the name, version, description, licence and links of Cargo.toml.
fn describe(package: Spec) -> Spec {
    // Say what the controller does. Its RBAC and what an uninstall removes follow from that:
    //     .owns(kind!(Deployment).label("app.kubernetes.io/managed-by", "my-operator"))
    //     .reads(kind!(Secret))
    //     .elects_leader("my-operator")
    let manager = Workload::deployment("manager", pod())
        .reconciles(kind!(operator::api::v1::Policy))
        .reconciles(kind!(operator::TenantObject))
        .emits_events();
    package
        // Claim only what the operator can be told to watch: `cargo xtask test` checks it.
        .watch(Watch::all())
        // Give each CRD a `.sample(…)`, for the hubs and for `cargo xtask test`.
        .crd(Crd::new(operator::api::v1::Policy::crd()).version(operator::api::v2beta1::Policy::crd()))
        .crd(Crd::new(operator::TenantObject::crd()).cluster_scoped())
        .workload(manager)
}

fn pod() -> PodSpec {
    let requests = [("cpu", "100m"), ("memory", "128Mi")];
    let requests = requests.map(|(name, amount)| (name.into(), Quantity(amount.into())));
    let manager = Container {
        name: "manager".into(),
        image: Some(IMAGE.into()),
        resources: Some(ResourceRequirements {
            requests: Some(requests.into()),
            ..Default::default()
        }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities {
                drop: Some(vec!["ALL".into()]),
                ..Default::default()
            }),
            ..Default::default()
        }),
        ..Default::default()
    };
    PodSpec {
        containers: vec![manager],
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: Some(65532),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".into(),
                ..Default::default()
            }),
            ..Default::default()
        }),
        ..Default::default()
    }
}
