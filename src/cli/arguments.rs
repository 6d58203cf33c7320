//! The arguments that several commands share.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, anyhow, ensure};

use super::{Context, interruption, progress};
use crate::{
    Spec,
    cluster::{Choice, Cluster, Session},
    model::Model,
    object::{names, release::ReleaseId},
};

pub const SPEC_FILE: &str = "dunnage.yaml";
pub const OUTPUT_FOLDER: &str = "dist";
const CONTEXT_VARIABLE: &str = "HELM_KUBECONTEXT";
const HELM_OVERRIDES: [&str; 7] = [
    "HELM_KUBEAPISERVER",
    "HELM_KUBETOKEN",
    "HELM_KUBEASUSER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBECAFILE",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
];

#[derive(clap::Args)]
pub struct SpecFile {
    /// The spec [default: dunnage.yaml]
    #[arg(short = 'f', long = "file", value_name = "SPEC")]
    pub file: Option<PathBuf>,
}

impl SpecFile {
    pub fn spec(&self, context: &Context) -> Result<Spec> {
        match (&self.file, &context.spec) {
            (Some(folder), _) if folder.is_dir() => Spec::load(folder.join(SPEC_FILE)),
            (Some(file), _) => Spec::load(file),
            (None, Some(spec)) => Ok(spec.clone()),
            (None, None) => {
                ensure!(
                    PathBuf::from(SPEC_FILE).exists(),
                    "there is no {SPEC_FILE} here: name a spec with -f, or run `dunnage init`"
                );
                Spec::load(SPEC_FILE)
            }
        }
    }

    pub fn is_there(&self, context: &Context) -> bool {
        self.file.is_some() || context.spec.is_some() || PathBuf::from(SPEC_FILE).exists()
    }

    pub fn model(&self, context: &Context) -> Result<Model> {
        let model = crate::base::resolve(&self.spec(context)?)?;
        model.warnings.iter().for_each(|warning| context.terminal.warn(warning));
        Ok(model)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: HELM_KUBECONTEXT, or the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The limit for each wait
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = timeout)]
    timeout: Duration,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show what would be done, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Connection {
    pub async fn open(&self, context: &Context) -> Result<Session> {
        refuse_helm_overrides()?;
        interruption::advise(interruption::UNCHANGED);
        let mut cluster = Cluster::connect(Choice {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone().or_else(|| variable(CONTEXT_VARIABLE)),
            timeout: self.timeout,
        })
        .await?;
        if let Some(name) = variable("HELM_NAMESPACE") {
            cluster.default_namespace =
                namespace(&name).map_err(|remedy| anyhow!("HELM_NAMESPACE is not a namespace's name: {remedy}"))?;
        }
        let session = Session { cluster, progress: progress::listener(context.terminal.has_bar()) };
        // A dry run asks no question and makes no change, which is where a real one names it.
        if self.dry_run {
            session.name_the_cluster();
        }
        Ok(session)
    }

    /// The flags that take kubectl or dunnage to the same cluster.
    pub fn flags(&self) -> Vec<String> {
        let absolute = |file: &PathBuf| std::path::absolute(file).unwrap_or_else(|_| file.clone());
        let kubeconfig = self.kubeconfig.as_ref().map(|file| ("--kubeconfig", absolute(file).display().to_string()));
        let context = self.context.clone().or_else(|| variable(CONTEXT_VARIABLE)).map(|name| ("--context", name));
        kubeconfig.into_iter().chain(context).flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// A release's name with the flags that find it, for a command that the user can paste.
    pub fn naming(&self, release: &ReleaseId) -> String {
        let quoted = |word: String| shlex::try_quote(&word).map_or(word.clone(), Into::into);
        [release.arguments()].into_iter().chain(self.flags().into_iter().map(quoted)).collect::<Vec<_>>().join(" ")
    }

    /// Whether the command line alone chose the cluster.
    pub fn is_explicit(&self) -> bool {
        self.context.is_some() || (self.kubeconfig.is_some() && variable(CONTEXT_VARIABLE).is_none())
    }
}

/// `helm env` sets every variable, so an empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

/// Whoever sets these means another server or user than the kubeconfig's, so they must not be passed over.
fn refuse_helm_overrides() -> Result<()> {
    let is_set = |name: &&str| variable(name).is_some_and(|value| value != "false");
    let set: Vec<_> = HELM_OVERRIDES.into_iter().filter(is_set).collect();
    ensure!(
        set.is_empty(),
        "dunnage takes the server and the user from a kubeconfig only: unset {}, and use --kubeconfig or --context",
        set.join(", ")
    );
    Ok(())
}

#[derive(clap::Args)]
pub struct Release {
    /// The release's name
    #[arg(value_name = "RELEASE", value_parser = release_name)]
    name: String,
    /// Its namespace [default: HELM_NAMESPACE, or the context's]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
}

impl Release {
    pub fn id(&self, session: &Session) -> ReleaseId {
        ReleaseId::new(self.namespace.as_ref().unwrap_or(&session.cluster.default_namespace), &self.name)
    }
}

fn release_name(text: &str) -> Result<String> {
    ensure!(names::is_dns_name(text) && text.len() <= 63, "use up to 63 lower-case letters, digits, dashes and dots");
    Ok(text.to_owned())
}

pub fn namespace(text: &str) -> Result<String> {
    ensure!(names::is_dns_label(text), "use up to 63 lower-case letters, digits and dashes");
    Ok(text.to_owned())
}

pub fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    parsed
        .filter(|duration| duration.as_secs() <= 7 * 24 * 3600)
        .ok_or_else(|| anyhow!("write it like 90s, 5m or 1h30m, up to a week"))
}

fn timeout(text: &str) -> Result<Duration> {
    let timeout = duration(text)?;
    ensure!(timeout >= Duration::from_secs(1), "give at least 1s");
    Ok(timeout)
}
