//! `publish` against mocks of the ways in which hosted registries differ from the reference one, which stores for them.

mod front;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use serde_json::json;

use self::front::{Message, serve};
use crate::support::{Output, Server, Workspace, is_full_run};

const LOGIN: &str = "dXNlcjpvcGVuLXNlc2FtZQ==";

struct Scene {
    workspace: Workspace,
    registry: Server,
}

impl Scene {
    fn new() -> Option<Self> {
        let workspace = Workspace::new();
        Some(Self { registry: Server::registry(&workspace, "{}")?, workspace })
    }

    /// `answer` also gets the address of the real registry.
    fn front(&self, mut answer: impl FnMut(&Message, &str) -> Message + Send + 'static) -> String {
        let upstream = self.registry.host.clone();
        let host = serve(move |request| answer(request, &upstream));
        self.workspace.write(".home/config.json", json!({"auths": {&host: {"auth": LOGIN}}}).to_string());
        host
    }

    fn publish(&self, destination: &str, spec: &str, flags: &str) -> Output {
        self.workspace.spec("dunnage", spec);
        self.workspace
            .run(&format!("dunnage publish --to oci://{destination} --plain-http {flags}"))
            .never_says("sesame")
    }

    /// Asserts, with crane, that every tag is whole and that the catalog's bundles exist. Gives the catalog.
    #[track_caller]
    fn assert_whole(&self, path: &str) -> String {
        let package = format!("{}/{path}/widget-operator", self.registry.host);
        for repository in ["-bundle", "-catalog"].map(|suffix| format!("{package}{suffix}")) {
            for tag in self.workspace.run(&format!("crane ls {repository}")).stdout.lines() {
                self.workspace.ok(&format!("crane validate --remote {repository}:{tag}"));
            }
        }
        let catalog = self.workspace.run(&format!("crane export {package}-catalog:latest -")).stdout;
        for digest in catalog.split("-bundle@").skip(1).map(|rest| &rest[..71]).collect::<BTreeSet<_>>() {
            let mut manifest = self.workspace.command("crane manifest");
            Output::of(manifest.arg(format!("{package}-bundle@{digest}"))).ok();
        }
        catalog
    }

    /// A first version, a second, the same again, and other content under a version that is taken.
    #[track_caller]
    fn assert_usable(&self, host: &str) {
        let destination = format!("{host}/team");
        self.publish(&destination, "", "").ok();
        self.publish(&destination, "version: 0.2.0", "").ok();
        self.publish(&destination, "version: 0.2.0", "").ok().says("unchanged");
        self.publish(&destination, "description: Something else.", "").refuses("never changes");
        assert!(self.assert_whole("team").contains("replaces: widget-operator.v0.1.0"));
    }
}

/// Plays a token service at `/token`, and turns away requests without a token. A token names its scope.
fn demand_token(request: &Message, field: &str) -> Option<Message> {
    if request.is("GET", "/token?") {
        let is_known = request.header("authorization").ends_with(LOGIN);
        let token = if request.target().contains("push") { "for-push" } else { "for-pull" };
        return Some(if is_known {
            Message::reply(200, &json!({field: token}).to_string())
        } else {
            Message::error(401, "UNAUTHORIZED")
        });
    }
    let is_reading = request.is("GET", "") || request.is("HEAD", "");
    let is_allowed =
        matches!((request.header("authorization"), is_reading), ("Bearer for-push", _) | ("Bearer for-pull", true));
    (!is_allowed).then(|| challenge(request))
}

fn challenge(request: &Message) -> Message {
    let realm = format!("http://{}/token", request.header("host"));
    Message::error(401, "UNAUTHORIZED").with("www-authenticate", &format!(r#"Bearer realm="{realm}",service="mock""#))
}

/// Whether nothing was ever uploaded to the request's repository.
fn is_new(request: &Message, created: &mut BTreeSet<String>) -> bool {
    if request.is("POST", "/blobs/uploads/") {
        created.insert(request.repository());
    }
    request.target() != "/v2/" && !created.contains(&request.repository())
}

#[test]
fn as_ecr_gives_no_location_for_a_manifest_and_keeps_blobs_in_a_store() {
    let Some(scene) = Scene::new() else { return };
    let upstream = scene.registry.host.clone();
    let store = serve(move |request| match request.target().strip_suffix("?first") {
        _ if !request.header("authorization").is_empty() => Message::reply(400, ""),
        Some(path) => Message::reply(307, "").with("location", path),
        None => request.forward(&upstream),
    });
    let host = scene.front(move |request, upstream| {
        let mut reply = match request {
            _ if !request.header("authorization").ends_with(LOGIN) => {
                Message::reply(401, "Not Authorized").with("www-authenticate", r#"Basic realm="a""#)
            }
            _ if request.repository().starts_with("uncreated/") => Message::error(404, "NAME_UNKNOWN"),
            _ if request.is("GET", "last=") => Message::error(405, "UNSUPPORTED"),
            _ if request.is("GET", "/blobs/") => {
                Message::reply(307, "").with("location", &format!("http://{store}{}?first", request.target()))
            }
            _ => request.forward(upstream),
        };
        if request.is("PUT", "/manifests/") {
            reply.headers.remove("location");
        }
        reply
    });
    scene.assert_usable(&host);
    scene.publish(&format!("{host}/uncreated"), "", "").refuses("create uncreated/widget-operator there");
}

#[test]
fn as_quay_denies_a_repository_until_it_exists_and_links_short_pages_of_tags() {
    let (Some(scene), mut created) = (Scene::new(), BTreeSet::new()) else { return };
    let host = scene.front(move |request, upstream| match demand_token(request, "token") {
        Some(reply) => reply,
        None if is_new(request, &mut created) => challenge(request),
        None if request.is("GET", "/tags/list?n=") => {
            let next = format!(r#"</v2/{}/tags/list?next_page=2>; rel="next""#, request.repository());
            Message::reply(200, r#"{"tags": []}"#).with("link", &next)
        }
        None => request.forward(upstream),
    });
    let dry_run = scene.publish(&format!("{host}/team"), "", "--dry-run").ok().says("assumes that it does not exist");
    assert_eq!(dry_run.stdout.matches("would publish").count(), 3);
    assert_eq!(scene.workspace.ok(&format!("crane catalog {}", scene.registry.host)).stdout, "");
    let published = scene.publish(&format!("{host}/first"), "targets: [helm]", "").ok();
    let foretold = scene.publish(&format!("{host}/second"), "targets: [helm]", "--dry-run").ok();
    assert_eq!(foretold.stdout.split_whitespace().last(), published.stdout.split_whitespace().last());
    scene.assert_usable(&host);
    let narrower = "{version: 0.3.0, crds: {'0': {definition: {spec: {versions: {'0': {schema: {openAPIV3Schema: {required: [status]}}}}}}, samples: []}}}";
    for flags in ["", "--dry-run"] {
        scene.publish(&format!("{host}/team"), narrower, flags).refuses("breaking changes").never_says("assumes");
    }
}

#[test]
fn a_dry_run_does_not_take_a_failed_login_for_a_new_repository() {
    let Some(scene) = Scene::new() else { return };
    let by_token = scene.front(|request, _| demand_token(request, "token").unwrap_or_else(|| challenge(request)));
    let by_password = scene.front(|_, _| Message::reply(401, "").with("www-authenticate", r#"Basic realm="a""#));
    for host in [by_token, by_password] {
        let dry_run = |logins| {
            scene.workspace.write(".home/config.json", json!({"auths": logins}).to_string());
            scene.publish(&format!("{host}/team"), "", "--dry-run").never_says("assumes")
        };
        dry_run(json!({&host: {"auth": "dXNlcjp3cm9uZw=="}})).refuses("denies access");
        dry_run(json!({})).refuses("there are no credentials");
    }
}

#[test]
fn a_version_that_a_registry_hides_from_us_is_never_replaced() {
    let Some(scene) = Scene::new() else { return };
    scene.publish(&format!("{}/team", scene.registry.host), "", "").ok();
    let digest =
        || scene.workspace.ok(&format!("crane digest {}/team/widget-operator:0.1.0", scene.registry.host)).stdout;
    let before = digest();
    let host = scene.front(|request, upstream| {
        if request.is("GET", "") { Message::error(401, "UNAUTHORIZED") } else { request.forward(upstream) }
    });
    scene.publish(&format!("{host}/team"), "description: Something else.", "").refuses("denies access");
    let host = scene.front(|request, upstream| match demand_token(request, "token") {
        Some(_) if request.is("GET", "/team/") => Message::error(404, "NAME_UNKNOWN"),
        reply => reply.unwrap_or_else(|| request.forward(upstream)),
    });
    scene.publish(&format!("{host}/team"), "description: Something else.", "").refuses("never changes");
    let host = scene.front(|request, upstream| match request {
        _ if request.is("GET", "/manifests/") => Message::reply(404, r#"{"errors": []}"#),
        _ => request.forward(upstream),
    });
    scene.publish(&format!("{host}/team"), "description: Something else.", "").refuses("gives no reason");
    assert_eq!(digest(), before);
}

#[test]
fn as_ghcr_forbids_a_new_package_and_gives_a_relative_place_for_an_upload() {
    let (Some(scene), mut created) = (Scene::new(), BTreeSet::new()) else { return };
    let host = scene.front(move |request, upstream| match demand_token(request, "token") {
        Some(reply) => reply,
        None if is_new(request, &mut created) => Message::error(403, "DENIED"),
        None if request.is("GET", "last=") => Message::reply(200, r#"{"tags": null}"#),
        None => {
            let reply = request.forward(upstream);
            let relative = reply.header("location").rsplit("/uploads/").next().unwrap().to_owned();
            reply.with("location", &relative)
        }
    });
    scene.assert_usable(&host);
}

#[test]
fn as_harbor_has_its_own_word_for_absence_and_may_hold_tags_immutable() {
    let Some(scene) = Scene::new() else { return };
    let host = scene.front(|request, upstream| match demand_token(request, "token") {
        Some(reply) => reply,
        None if request.is("PUT", "/fixed/widget-operator-catalog/manifests/latest") => {
            Message::error(412, "PRECONDITION")
        }
        None => Some(request.forward(upstream))
            .filter(|reply| reply.target() != "404")
            .unwrap_or(Message::error(404, "NOT_FOUND")),
    });
    scene.assert_usable(&host);
    scene.publish(&format!("{host}/fixed"), "", "").refuses("exempt the catalog's `latest`");
    scene.assert_whole("fixed");
}

#[test]
fn as_docker_hub_limits_the_rate_and_lets_tokens_expire() {
    let (Some(scene), mut created, mut count) = (Scene::new(), BTreeSet::new(), 0) else { return };
    let host = scene.front(move |request, upstream| {
        count += 1;
        match demand_token(request, "access_token") {
            Some(reply) => reply,
            None if request.repository().starts_with("spent/") => {
                Message::error(429, "TOOMANYREQUESTS").with("retry-after", "21600")
            }
            None if count % 7 == 0 => Message::error(429, "TOOMANYREQUESTS").with("retry-after", "0"),
            None if request.is("PUT", "/blobs/") && created.insert(request.target().into()) => challenge(request),
            None if is_new(request, &mut created) => challenge(request),
            None => request.forward(upstream),
        }
    });
    scene.assert_usable(&host);
    scene.publish(&format!("{host}/spent"), "", "").refuses("again later");
}

/// What a broken registry or its proxy might say instead. A write is then not stored.
fn nonsense(kind: usize, request: &Message) -> Message {
    let answers = [
        Message::reply(201, ""),
        Message::reply(200, "<html>Log in</html>"),
        Message::reply(200, r#"{"token": "a\nb", "tags": 3, "layers": [{"digest": "../.."}], "manifests": [7]}"#),
        Message::reply(202, "").with("location", "http://[not an address"),
        Message::reply(401, "").with("www-authenticate", r#"Bearer realm="é\"#),
        Message::reply(307, "").with("location", request.target()),
        Message::reply(204, "null"),
        Message::default(),
    ];
    answers[kind % answers.len()].clone()
}

#[test]
fn no_answer_causes_a_panic_or_a_tag_that_points_at_missing_content() {
    let Some(scene) = Scene::new() else { return };
    // The requests left until the damage, and its kind.
    let plan = Arc::new(Mutex::new((usize::MAX, 0)));
    let shared = plan.clone();
    let host = scene.front(move |request, upstream| {
        let (left, kind) = &mut *shared.lock().unwrap();
        *left = left.wrapping_sub(1);
        if *left == 0 {
            nonsense(*kind, request)
        } else {
            demand_token(request, "token").unwrap_or_else(|| request.forward(upstream))
        }
    });
    scene.publish(&format!("{host}/sound"), "", "").ok();
    let (requests, mut random) = (usize::MAX - plan.lock().unwrap().0, fastrand::Rng::with_seed(3));
    for case in 0..if is_full_run() { 240 } else { 16 } {
        let (moment, path) = (random.usize(1..=requests), format!("case{case}"));
        *plan.lock().unwrap() = (moment, case);
        let output = scene.publish(&format!("{host}/{path}"), "", "").never_says("panicked");
        assert!([0, 1].contains(&output.code), "{case}: {}", output.stderr);
        scene.assert_whole(&path);
        scene.publish(&format!("{host}/{path}"), "", "").ok();
        assert!(scene.assert_whole(&path).contains("widget-operator.v0.1.0"), "{case}");
    }
}

#[test]
fn a_bundle_that_the_registry_loses_is_named_by_no_catalog() {
    let Some(scene) = Scene::new() else { return };
    let host = scene.front(|request, upstream| {
        if request.is("PUT", "-bundle/manifests/") { Message::reply(201, "") } else { request.forward(upstream) }
    });
    scene.publish(&format!("{host}/team"), "", "").refuses("does not serve it");
    assert_eq!(scene.assert_whole("team"), "");
}
