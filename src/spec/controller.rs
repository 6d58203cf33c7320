//! What a controller does, said in kinds. Each statement becomes the rules, operands and webhooks that a YAML spec
//! would list, so nothing after the builder knows of it.

use super::{Kind, Operand, Operation, Rule, Spec, Verb, Webhook, Workload, workload::Controller};

const READ: [Verb; 3] = [Verb::Get, Verb::List, Verb::Watch];
const CHANGE: [Verb; 2] = [Verb::Update, Verb::Patch];

/// # What the controller does
///
/// Rules on a namespaced kind hold wherever the release watches, and those on a cluster-scoped kind in the whole
/// cluster.
impl Workload {
    /// It watches this kind, and writes its status and finalizers. It neither creates nor deletes one.
    #[must_use]
    #[track_caller]
    pub fn reconciles(mut self, kind: Kind) -> Self {
        self.controller.reconciles_cluster_scoped |= kind.cluster_scoped;
        // Where the API server checks it, setting `blockOwnerDeletion` needs `update` on the owner's finalizers.
        let mut parts = Rule::on(kind.clone(), [Verb::Get].into_iter().chain(CHANGE));
        parts.resources = ["status", "finalizers"].map(|part| format!("{}/{part}", kind.plural)).into();
        self.rule(Rule::on(kind, READ.into_iter().chain(CHANGE))).rule(parts)
    }

    /// It creates, watches, changes and deletes these objects, and an uninstall removes them.
    ///
    /// | Given | The rules hold | An uninstall finds them by |
    /// |---|---|---|
    /// | `kind!(Deployment)` | where the release watches | their owner references only |
    /// | `kind!(Deployment).label(key, value)` | where the release watches | that label too |
    /// | `kind!(Secret).name(name)` | for that name, in the operator's own namespace | that name |
    #[must_use]
    #[track_caller]
    pub fn owns(mut self, objects: impl Into<Operand>) -> Self {
        let operand = objects.into();
        let (kind, name) = (Kind::of_operand(&operand), operand.name.clone());
        self.controller.owned.push(operand);
        let Some(name) = name else {
            return self
                .rule(Rule::on(kind, READ.into_iter().chain([Verb::Create]).chain(CHANGE).chain([Verb::Delete])));
        };
        // A create request has no name yet, so it cannot be limited to one.
        let create = Rule::on(kind.clone(), [Verb::Create]);
        let rest = Rule::on(kind, READ.into_iter().chain(CHANGE).chain([Verb::Delete])).named(name);
        if create.cluster_scoped {
            self.cluster_rule(create).cluster_rule(rest)
        } else {
            self.own_rule(create).own_rule(rest)
        }
    }

    /// It gets, lists and watches this kind.
    #[must_use]
    #[track_caller]
    pub fn reads(self, kind: Kind) -> Self {
        self.rule(Rule::on(kind, READ))
    }

    /// It records events on what it reconciles.
    #[must_use]
    #[track_caller]
    pub fn emits_events(mut self) -> Self {
        let mut rule = Rule::on(Kind::new("v1", "Event"), [Verb::Create, Verb::Patch]);
        rule.api_groups.push("events.k8s.io".into());
        self.controller.events = Some(rule);
        self
    }

    /// Its pods elect a leader with the Lease of this name, which an uninstall removes.
    #[must_use]
    #[track_caller]
    pub fn elects_leader(self, lease: impl Into<String>) -> Self {
        self.leader_lease(lease)
    }

    /// It validates each create and update of this kind, at a URL path. [`Webhook::sees`] gives more choice.
    #[must_use]
    #[track_caller]
    pub fn validates(self, kind: Kind, path: impl Into<String>) -> Self {
        self.admits(Webhook::validating(webhook_name("validate", &kind), path), kind)
    }

    /// It mutates each create and update of this kind, at a URL path. [`Webhook::sees`] gives more choice.
    #[must_use]
    #[track_caller]
    pub fn mutates(self, kind: Kind, path: impl Into<String>) -> Self {
        self.admits(Webhook::mutating(webhook_name("mutate", &kind), path), kind)
    }

    #[track_caller]
    fn admits(mut self, webhook: Webhook, kind: Kind) -> Self {
        self.controller.webhooks.push(webhook.workload(&self.name).sees(kind, [Operation::Create, Operation::Update]));
        self
    }
}

/// Kubernetes wants three parts, which the core group would lack.
fn webhook_name(action: &str, kind: &Kind) -> String {
    format!("{action}.{}.{}", kind.plural, if kind.group().is_empty() { "core" } else { kind.group() })
}

impl Spec {
    /// Adds a workload, with the operands and webhooks that follow from what it does. The first is the operator.
    #[must_use]
    #[track_caller]
    pub fn workload(mut self, mut workload: Workload) -> Self {
        let Controller { owned, webhooks, events, reconciles_cluster_scoped } =
            std::mem::take(&mut workload.controller);
        // An event on a cluster-scoped object goes to the namespace `default`, which the release may not watch.
        if reconciles_cluster_scoped { &mut workload.cluster_rules } else { &mut workload.rules }.extend(events);
        let is_optional = workload.when.is_some() || workload.target.is_some();
        for mut operand in owned {
            // Where the workload does not run, an object of that name is someone else's.
            if is_optional && operand.name.is_some() {
                operand.workload.get_or_insert_with(|| workload.name.clone());
            }
            // As an operand, a bare kind would stand for every object of it, whoever made that.
            if !operand.labels.is_empty() || operand.name.is_some() {
                self.operands.push(operand);
            } else if Kind::of_operand(&operand).cluster_scoped && !reconciles_cluster_scoped {
                let cause = format!("no namespaced resource can own a {}, so an uninstall may leave it", operand.kind);
                workload.trace.warn_at(&operand.trace, cause, "Give it a `label` or a `name`.");
            }
        }
        self.webhooks.extend(webhooks);
        self.trace.mark(format!("/workloads/{}", self.workloads.len()));
        self.workloads.push(workload);
        self
    }
}
