//! What a user without a way out of the network needs: a list of images, and one value that moves them all.

use serde_json::{Value, json};

use crate::support::{
    Workspace, items,
    small_spec::{csv, generated, pod, rendered, write_spec},
};

const RELATED: &str = "
values:
  db: {type: string, format: image, default: 'quay.example/db:1'}
  plain: {type: string, default: 'quay.example/plain:1'}
  unset: {type: string, default: ''}
  agent: {type: boolean, default: false}
olm: {relatedImages: {tool: 'quay.example/tool:1'}}
hooks: [{name: greet, target: helm, events: [post-install], pod: {containers: [{name: a, image: 'quay.example/hook:1'}]}}]
workloads:
  - name: manager
    pod:
      containers:
        - name: manager
          image: example.com/a:${dunnage.version}
          env:
            - {name: RELATED_IMAGE_CACHE_SERVER, value: 'quay.example/cache:${dunnage.version}'}
            - {name: RELATED_IMAGE_DB, value: '${dunnage.values.db}'}
            - {name: RELATED_IMAGE_PLAIN, value: '${dunnage.values.plain}'}
            - {name: RELATED_IMAGE_UNSET, value: '${dunnage.values.unset}'}
            - {name: RELATED_IMAGE_OPTIONAL, value: '${dunnage.optional.unset}'}
            - {name: RELATED_IMAGE_POLICY, value: Always}
  - {name: agent, when: agent, pod: {containers: [{name: a, image: 'quay.example/agent:1'}]}}
objects:
  - target: helm
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: extra}
      spec: {containers: [{name: a, image: '${dunnage.image}', env: [{name: RELATED_IMAGE_A, value: 'busybox:1'}]}]}
";

#[test]
fn images_lists_each_image_once() {
    let workspace = Workspace::new();
    write_spec(&workspace, RELATED);
    let listed = workspace.ok("dunnage images").stdout;
    let (hooks, own): (Vec<_>, Vec<_>) =
        listed.lines().partition(|line| line.contains("kubectl") || line.contains("library/"));
    let operands =
        ["agent:1", "cache:1.2.0", "db:1", "hook:1", "plain:1", "tool:1"].map(|name| format!("quay.example/{name}"));
    assert_eq!(
        (&own[..2], &own[2..]),
        (&["busybox:1", "example.com/a:1.2.0"][..], &operands.each_ref().map(String::as_str)[..])
    );
    assert_eq!(hooks.len(), 2, "{hooks:?}");
    assert_eq!(workspace.ok("dunnage images -o json").json()["images"], json!(Vec::from_iter(listed.lines())));
    write_spec(&workspace, &format!("{RELATED}\n---\ntargets: [olm]"));
    workspace.ok("dunnage images").says("cache:1.2.0").never_says("kubectl").never_says("hook:1").never_says("busybox");
}

#[test]
fn related_images_reach_the_bundle_and_follow_the_mirror() {
    let Some(mut workspace) = generated(RELATED) else { return };
    let related = csv(&workspace)["spec"]["relatedImages"].take();
    let related: Vec<_> =
        items(&related).iter().map(|one| format!("{} {}", one["name"], one["image"]).replace('"', "")).collect();
    let expected = "tool quay.example/tool:1, manager example.com/a:1.2.0, db quay.example/db:1, \
                    cache-server quay.example/cache:1.2.0, plain quay.example/plain:1";
    assert_eq!(related.join(", "), expected);
    let variables = |objects: &[Value]| {
        let all = items(&pod(objects, "Deployment", "manager")["containers"][0]["env"]).iter();
        all.map(|variable| variable["value"].as_str().unwrap()).collect::<Vec<_>>().join(",")
    };
    assert_eq!(
        variables(&rendered(&mut workspace, "{}")),
        "quay.example/cache:1.2.0,quay.example/db:1,quay.example/plain:1,,Always"
    );
    let objects = rendered(&mut workspace, "{global: {imageRegistry: m.test/x}, unset: 'a.test/b:1', agent: true}");
    let mirrored = "m.test/x/cache:1.2.0,m.test/x/db:1,m.test/x/plain:1,m.test/x/b:1,m.test/x/b:1,Always";
    assert_eq!(variables(&objects), mirrored);
    let extra = crate::support::find(&objects, "Pod", "extra");
    assert_eq!(extra["spec"]["containers"][0]["env"][0]["value"], "m.test/x/busybox:1");
}
