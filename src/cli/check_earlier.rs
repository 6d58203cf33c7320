//! Compares a package with an earlier version: its CRDs with any kind of package, and the rest like with like.

use std::path::Path;

use anyhow::{Result, bail};

use super::{
    check_input::{interface_of, open, open_member},
    terminal::Terminal,
};
use crate::{
    Spec, Target,
    check::{
        Findings,
        package::Package,
        rules,
        upgrade::{Comparison, Surface},
    },
    files::scratch::Scratch,
    input::collection::{Collection, Member, parse_version},
    installer::{Location, Values, helm::chart::Charts},
    problem::Place,
    render,
};

pub struct Earlier<'a> {
    pub values: &'a Values,
    pub terminal: &'a Terminal,
}

impl Earlier<'_> {
    pub async fn compare_all(&self, reference: &str, packages: &[Package], findings: &mut Findings) -> Result<()> {
        for package in packages {
            self.compare(reference, package, findings).await?;
        }
        Ok(())
    }

    /// With what `reference` names, or with the part of that folder which `package` follows.
    pub async fn compare(&self, reference: &str, package: &Package, findings: &mut Findings) -> Result<()> {
        let Some(collection) = Collection::open(Path::new(reference))? else {
            return self.compare_package(&open(reference, self.values).await?, package, findings).await;
        };
        let (name, version) = package.identity();
        let mut members = collection.predecessor(name, version.and_then(parse_version).as_ref())?;
        // A bundle and manifests are read without Helm, and need no values.
        members.sort_by_key(|it| {
            (Some(it.target) != package.target(), it.target != Target::Olm, it.target == Target::Helm)
        });
        let first = open_member(members[0], self.values).await?;
        package.compare_crds(&first, findings)?;
        let is_shared = |member: &&&Member| match package {
            Package::Spec(spec) => spec.has_target(member.target),
            other => other.target() == Some(member.target),
        };
        let mut comparison = Comparison::default();
        let others: Vec<_> = members[1..].iter().filter(is_shared).collect();
        if others.is_empty() || is_shared(&&members[0]) {
            self.compare_surfaces(&first, package, &mut comparison, findings).await;
        }
        for member in others {
            match open_member(member, self.values).await {
                Ok(earlier) => self.compare_surfaces(&earlier, package, &mut comparison, findings).await,
                Err(error) => self.compare_unrendered(member, package, error, findings).await,
            }
        }
        Ok(())
    }

    pub async fn compare_package(&self, earlier: &Package, package: &Package, findings: &mut Findings) -> Result<()> {
        package.compare_crds(earlier, findings)?;
        self.compare_surfaces(earlier, package, &mut Comparison::default(), findings).await;
        Ok(())
    }

    /// What cannot be compared is said, and does not fail a check whose CRDs could be.
    async fn compare_surfaces(
        &self,
        earlier: &Package,
        package: &Package,
        comparison: &mut Comparison,
        findings: &mut Findings,
    ) {
        if findings.list.iter().any(|finding| finding.rule == rules::INVALID_SPEC.name) {
            return;
        }
        let target = package.target().or(earlier.target());
        let both = async { anyhow::Ok((self.surface(earlier, target).await?, self.surface(package, target).await?)) };
        match both.await {
            Ok((old, new)) => comparison.add(&old, &new, findings),
            Err(error) => self
                .terminal
                .warn(format!("permissions, selectors, install modes and values were not compared: {error:#}")),
        }
    }

    /// Without Helm, or without a required value, a chart's files still tell its values and its install modes.
    async fn compare_unrendered(
        &self,
        member: &Member,
        package: &Package,
        cause: anyhow::Error,
        findings: &mut Findings,
    ) {
        let both = async {
            let charts = Charts::fetch(&Location::at(member.path.display().to_string())).await?;
            let old = Surface::default().with_chart(interface_of(&charts.main)?, &Place::default());
            anyhow::Ok((old, package.surface()?.without_objects()))
        };
        let what = match both.await {
            Ok((old, new)) => {
                Comparison::default().add(&old, &new, findings);
                "the permissions and selectors of "
            }
            Err(_) => "",
        };
        self.terminal.warn(format!("{what}{} could not be compared: {cause:#}", member.path.display()));
    }

    /// As this kind of package, which a spec is rendered to.
    async fn surface(&self, package: &Package, target: Option<Target>) -> Result<Surface> {
        match (package, target) {
            (Package::Spec(spec), Some(target)) => self.render(spec, target).await,
            _ if package.target() == target => package.surface(),
            _ => bail!("the two are different kinds of package. Name one of the same kind"),
        }
    }

    async fn render(&self, spec: &Spec, target: Target) -> Result<Surface> {
        let (model, scratch) = (render::resolve(&spec.clone().only(target))?, Scratch::new()?);
        render::all(&model)?.write(scratch.path())?;
        let folder = match target {
            Target::Helm => "chart",
            Target::Olm => "bundle",
            Target::Manifests => "manifests",
        };
        let rendered = open(&scratch.path().join(folder).display().to_string(), self.values).await?;
        Ok(rendered.surface()?.placed_at(&model.place("")))
    }
}
