//! The flags of the cluster commands, and the options that they become.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::{
    change,
    change::CrdPolicy,
    installer::{Catalog, Location, Values},
    object::limits::Allowance,
    ops::uninstall,
    ownership::{Choices, CrdDecision, Decision, GitOps, ObjectName},
    stored::Via,
};

/// Lets a flag take an enum of the library, whose modules know no clap.
macro_rules! flag_values {
    ($type:ty { $($variant:ident = $word:literal $(: $help:literal)?),+ $(,)? }) => {
        impl clap::ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
                Some(match self {
                    $(Self::$variant => clap::builder::PossibleValue::new($word)$(.help($help))?),+
                })
            }
        }
    };
}
pub(super) use flag_values;

flag_values!(Decision { Keep = "keep", Delete = "delete" });
flag_values!(CrdDecision { Auto = "auto", Keep = "keep", Delete = "delete" });
flag_values!(GitOps {
    Delete = "delete": "Also remove the Application, HelmRelease or Kustomization that would put the release back",
    Gone = "gone": "One that the objects name, and that cannot be seen, no longer manages them",
});
flag_values!(CrdPolicy {
    Auto = "auto": "Create what is absent, upgrade what is the release's, and use another's if it is compatible",
    Adopt = "adopt": "Take the CRDs over, and nothing else",
    Skip = "skip": "Leave CRDs alone",
});
flag_values!(Via {
    Helm = "helm": "The chart, with Helm",
    Olm = "olm": "The bundle, with OLM v0 where the cluster has it, and else with v1",
    OlmV1 = "olm-v1": "The bundle, with OLM v1",
    Manifests = "manifests": "Only to uninstall or verify: what kubectl, Argo CD or a Kustomization applied",
});

#[derive(Clone, clap::Args)]
pub struct ChartFlags {
    /// A chart in place of a spec: a folder, an archive, REPOSITORY/NAME, a URL or oci://…
    #[arg(long, value_name = "REF")]
    chart: Option<String>,
    /// The chart's version
    #[arg(long, requires = "chart")]
    version: Option<String>,
    /// The URL of the chart's repository
    #[arg(long, value_name = "URL", requires = "chart")]
    repo: Option<String>,
    /// Reach the chart's registry without TLS
    #[arg(long, requires = "chart")]
    plain_http: bool,
}

impl ChartFlags {
    pub fn location(&self) -> Option<Location> {
        let Self { chart, version, repo, plain_http } = self.clone();
        Some(Location { reference: chart?, version, repo, plain_http })
    }
}

#[derive(Clone, clap::Args)]
pub struct ValueFlags {
    /// A file of values, as for Helm
    #[arg(long = "values", value_name = "FILE", value_parser = PathBufValueParser::new().try_map(not_stdin))]
    files: Vec<PathBuf>,
    /// A value, as for Helm: watch.namespaces={a,b}
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// A value that stays a string
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,
    /// A value in JSON
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
}

/// Helm is run more than once, and only the first run would get them.
fn not_stdin(path: PathBuf) -> Result<PathBuf> {
    ensure!(path != Path::new("-") && path != Path::new("/dev/stdin"), "values are not read from stdin: name a file");
    Ok(path)
}

impl ValueFlags {
    pub fn values(&self) -> Result<Values> {
        let Self { files, set, set_string, set_json } = self.clone();
        let allowance = Allowance::default();
        // Helm reads them, and names one that is missing.
        for (path, size) in files.iter().filter_map(|path| Some((path, path.metadata().ok()?.len()))) {
            allowance.take_bytes(size).with_context(|| path.display().to_string())?;
        }
        Ok(Values { files, set, set_string, set_json })
    }
}

#[derive(Clone, Copy, clap::Args)]
pub struct ChangeFlags {
    /// What to do with CRDs [default: auto]
    #[arg(long, value_name = "POLICY")]
    crds: Option<CrdPolicy>,
    /// Create the namespace if it is missing. An uninstall removes it if nothing else lives there
    #[arg(long)]
    create_namespace: bool,
    /// Accept changes to CRDs that may break their users, or another chart. Resources are saved first
    #[arg(long)]
    allow_breaking: bool,
    /// Accept that another release of the operator watches the same namespaces
    #[arg(long)]
    allow_overlap: bool,
    /// Do not wait for the release to be ready
    #[arg(long)]
    no_wait: bool,
    /// Leave a failed release as it is, for debugging
    #[arg(long)]
    keep_on_failure: bool,
    /// Have the API server record what the operator creates, so that an uninstall has proof. It lasts until then
    #[arg(long)]
    track: bool,
}

impl ChangeFlags {
    pub fn options(self) -> change::Options {
        let Self { crds, create_namespace, allow_breaking, allow_overlap, no_wait, keep_on_failure, track } = self;
        change::Options { crds, create_namespace, allow_breaking, allow_overlap, no_wait, keep_on_failure, track }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "With --via olm")]
pub struct CatalogFlags {
    /// A published catalog image that holds this version. Without it, a pod serves the spec's own catalog
    #[arg(long = "catalog", value_name = "IMAGE")]
    image: Option<String>,
    /// A catalog server that holds this version
    #[arg(long = "catalog-address", value_name = "HOST:PORT", conflicts_with = "image")]
    address: Option<String>,
    /// The image with which the pod serves the catalog [default: the opm image of OLM's makers]
    #[arg(long, value_name = "IMAGE", conflicts_with = "address")]
    opm_image: Option<String>,
}

impl CatalogFlags {
    pub fn catalog(&self) -> Catalog {
        let Self { image, address, opm_image } = self.clone();
        Catalog { image, address, opm_image }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "What is deleted")]
pub struct ChoiceFlags {
    /// CRDs. auto, the default, removes those that the release owns; delete also those of crds/. One that another
    /// release or a remaining resource needs is always kept
    #[arg(long, value_name = "WHAT")]
    crds: Option<CrdDecision>,
    /// PersistentVolumeClaims. They are kept, but where removing the release would delete one, this must be given
    #[arg(long, value_name = "WHAT")]
    volumes: Option<Decision>,
    /// Custom resources, whatever the package's onUninstall says
    #[arg(long, value_name = "WHAT")]
    resources: Option<Decision>,
    /// Custom resources outside the release's namespace, and what else may be other people's data
    #[arg(long, value_name = "WHAT")]
    elsewhere: Option<Decision>,
    /// Resources and operands that are older than the release. They are kept unless this says delete
    #[arg(long, value_name = "WHAT")]
    older: Option<Decision>,
    /// What to do about Argo CD or Flux, where one manages the release
    #[arg(long, value_name = "WHAT")]
    gitops: Vec<GitOps>,
    /// Also delete objects with helm.sh/resource-policy: keep
    #[arg(long)]
    include_kept: bool,
    /// Delete this object too, such as a suspect: KIND/NAMESPACE/NAME, or KIND/NAME
    #[arg(long, value_name = "OBJECT")]
    include: Vec<ObjectName>,
    /// Keep this object, whatever the evidence
    #[arg(long, value_name = "OBJECT")]
    exclude: Vec<ObjectName>,
}

impl ChoiceFlags {
    pub fn choices(self) -> Choices {
        let Self { crds, volumes, resources, elsewhere, older, gitops, include_kept, include, exclude } = self;
        let gitops = gitops.into_iter().collect();
        let (include, exclude) = (include.into_iter().collect(), exclude.into_iter().collect());
        Choices {
            crds,
            volumes,
            resources,
            elsewhere,
            older,
            gitops,
            include_kept,
            include,
            exclude,
            ..Choices::default()
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "How it is deleted")]
pub struct UninstallFlags {
    /// Remove finalizers that their controller does not. Whatever they were to clean up is then left behind
    #[arg(long)]
    strip_finalizers: bool,
    /// Where to save what is deleted [default: a new file in the state folder]
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    /// Save nothing. What only a field manager or a label speaks for is then left, as a suspect
    #[arg(long, conflicts_with = "backup")]
    no_backup: bool,
    /// Do not run the chart's own delete hooks
    #[arg(long)]
    no_hooks: bool,
}

impl UninstallFlags {
    pub fn options(self) -> uninstall::Options {
        let Self { strip_finalizers, backup, no_backup, no_hooks } = self;
        uninstall::Options { strip_finalizers, backup, no_backup, no_hooks, ..Default::default() }
    }
}
