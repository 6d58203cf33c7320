//! Leader election: one pod at a time holds a Lease.

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::{
    api::coordination::v1::{self, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{Api, Client, api::PostParams};
use tokio::time::sleep;
use widget_operator::LEASE;

const SECONDS: i32 = 15;

pub struct Lease {
    api: Api<v1::Lease>,
    pod: String,
}

impl Lease {
    pub fn new(client: Client, pod: String) -> Self {
        Self { api: Api::default_namespaced(client), pod }
    }

    /// The write fails if another pod wrote since the read.
    async fn write(&self, holder: Option<String>) -> Result<()> {
        let mut lease = self.api.get_opt(LEASE).await?.unwrap_or_default();
        let LeaseSpec { holder_identity, renew_time, .. } = lease.spec.unwrap_or_default();
        let is_expired =
            renew_time.is_none_or(|time| Timestamp::now().duration_since(time.0).as_secs() > SECONDS.into());
        ensure!(is_expired || holder_identity.is_none_or(|holder| holder == self.pod), "another pod leads");
        let renew_time = Some(MicroTime(Timestamp::now()));
        lease.spec = Some(LeaseSpec {
            holder_identity: holder,
            renew_time,
            lease_duration_seconds: Some(SECONDS),
            ..LeaseSpec::default()
        });
        match lease.metadata.name.replace(LEASE.into()) {
            Some(_) => self.api.replace(LEASE, &PostParams::default(), &lease).await?,
            None => self.api.create(&PostParams::default(), &lease).await?,
        };
        Ok(())
    }

    pub async fn acquire(&self) {
        while self.write(Some(self.pod.clone())).await.is_err() {
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// Ends when three renewals in a row have failed.
    pub async fn hold(&self) {
        let mut failures = 0;
        while failures < 3 {
            sleep(Duration::from_secs(4)).await;
            failures = if self.write(Some(self.pod.clone())).await.is_ok() { 0 } else { failures + 1 };
        }
    }

    pub async fn release(&self) -> Result<()> {
        self.write(None).await
    }
}
