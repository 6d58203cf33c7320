//! Those who leave CRDs to someone else are told so, and told when a CRD has fallen behind.

use crate::support::{
    Helm, Sandbox,
    charts::{chart, crd_with},
};

#[test]
fn a_namespaces_admin_is_told_to_skip_crds_and_what_an_older_one_lacks() {
    let Some(mut sandbox) = Sandbox::new(Helm::Four) else { return };
    let old = crd_with("Widget", "{type: object, properties: {size: {type: string, enum: [small]}}}");
    let new = old.replace("[small]}", "[small, large]}, colour: {type: string}");
    sandbox.apply(&old);
    let idle = "{name: idle, replicas: 0, pod: {containers: [{name: a, image: 'registry.example/idle:1'}]}}";
    for (name, crd) in [("old", &old), ("new", &new)] {
        sandbox.write(
            &format!("{name}.yaml"),
            format!(
                "{{apiVersion: dunnage/v1, name: @, version: 1.0.0, targets: [helm], crds: [{{definition: {crd}}}], workloads: [{idle}]}}"
            ),
        );
    }
    chart(&sandbox, "theirs", &[("crds/widget.yaml", &new)]);
    let lacks = r#"it lacks "large" for spec.size, spec.colour"#;
    sandbox.ok("dunnage diff a -n @ -f new.yaml").says(lacks);

    sandbox.ok("kubectl create role widgets -n @ --verb=* --resource=widgets.@.test");
    sandbox.ok("kubectl create rolebinding widgets -n @ --role=widgets --serviceaccount=@:user");
    sandbox.become_user("admin", "@");
    sandbox
        .run("dunnage install a -n @ -f old.yaml")
        .refuses("you may not read CRDs")
        .says("--crds skip")
        .never_says("error calling");
    sandbox.ok("dunnage install a -n @ -f old.yaml --crds skip").never_says("is left as it is");
    sandbox.ok("dunnage upgrade a -n @ -f new.yaml --yes").says(lacks).says("cluster admin");
    sandbox.ok("dunnage diff b -n @ --chart theirs --crds skip").says(lacks);
    sandbox.become_admin();
    assert!(!sandbox.get("crd/widgets.@.test").to_string().contains("colour"));
}
