//! The order of the checks, and what each needs.

use std::time::Duration;

use anyhow::Result;

use super::{
    Check,
    Check::{Admission, Churn, Delete, ExistingCrd, Install, Rbac, Reinstall, SharedCrd, Uninstall, Upgrade, Watch},
    leftovers::Baseline,
    stage::{Ending, Stage},
};

impl Stage<'_> {
    /// `is_first` adds the checks that run once.
    pub async fn play(&mut self, is_first: bool) -> Result<()> {
        let level = self.set_up_namespaces().await?;
        let before = Baseline::take(self).await?;
        let with_release = [Watch, Admission, Delete, Rbac, Churn, Uninstall, Reinstall];
        if self.wants(Install) || with_release.iter().any(|check| self.wants(*check)) {
            self.begin(Install);
            let installed = self.install_tracked().await.map(|is_tracked| {
                let tracking = if is_tracked { ", tracked" } else { "" };
                Ending::Passed(format!("under a LimitRange, a quota and {level} Pod Security{tracking}"))
            });
            if self.end(Install, installed).await {
                self.play_behaviour().await?;
                self.play_removal(&before).await?;
            } else {
                self.skip(&with_release, "the install failed");
            }
        }
        let alone: &[Check] = if is_first { &[Upgrade, ExistingCrd, SharedCrd] } else { &[Upgrade] };
        for check in alone.iter().copied().filter(|check| self.wants(*check)).collect::<Vec<_>>() {
            if check == Upgrade && self.suite.earlier.is_none() {
                self.skip(&[Upgrade], "no earlier version was given with --from");
                continue;
            }
            self.reset().await?;
            self.begin(check);
            let ending = match check {
                Upgrade => self.check_upgrade().await,
                _ if self.suite.model.crds.is_empty() => Ok(Ending::Skipped("the package has no CRD".into())),
                ExistingCrd => self.check_existing_crd().await,
                _ => self.check_shared_crd().await,
            };
            self.end(check, ending).await;
        }
        Ok(())
    }

    /// Back to the namespaces as they were set up.
    async fn reset(&mut self) -> Result<()> {
        let others: Vec<_> = self.made.extract_if(.., |object| object.id.kind != "Namespace").collect();
        self.discard(&others, Duration::from_secs(10)).await?;
        self.remove_releases().await
    }

    async fn play_behaviour(&mut self) -> Result<()> {
        let with_samples = [Watch, Admission, Delete, Churn];
        if let Some(lack) = self.lack_of_signs() {
            self.skip(&with_samples, lack);
        } else if with_samples.iter().chain([&Rbac]).any(|check| self.wants(*check)) {
            let (installed, mut samples) = (Baseline::take(self).await?, Vec::new());
            self.begin(Watch);
            let ending = self.check_watch(&mut samples).await;
            if self.end(Watch, ending).await {
                if self.wants(Admission) {
                    self.begin(Admission);
                    self.end(Admission, self.check_admission(&installed).await).await;
                }
                self.begin(Delete);
                let operands_go = self.end(Delete, self.check_delete(&samples, &installed).await).await;
                // The restart takes the log with it.
                self.play_rbac().await;
                if !operands_go {
                    self.skip(&[Churn], "operands stay even without churn");
                } else if self.wants(Churn) {
                    self.begin(Churn);
                    let ending = self.check_churn(&installed).await;
                    self.end(Churn, ending).await;
                }
                return Ok(());
            }
            self.skip(&[Admission, Delete, Churn], "the samples were not reconciled as they should be");
        }
        self.play_rbac().await;
        Ok(())
    }

    async fn play_rbac(&mut self) {
        if self.wants(Rbac) {
            self.begin(Rbac);
            self.end(Rbac, self.check_rbac().await).await;
        }
    }

    async fn play_removal(&mut self, before: &Baseline) -> Result<()> {
        if !self.wants(Uninstall) && !self.wants(Reinstall) {
            return Ok(());
        }
        self.begin(Uninstall);
        let ending = self.check_uninstall(before).await;
        if !self.end(Uninstall, ending).await {
            self.skip(&[Reinstall], "the uninstall was not clean");
        } else if self.wants(Reinstall) {
            self.begin(Reinstall);
            self.end(
                Reinstall,
                self.install(&self.suite.current).await.map(|()| Ending::Passed("it became ready again".into())),
            )
            .await;
        }
        Ok(())
    }
}
