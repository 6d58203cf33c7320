mod agent;
mod https;
mod leader;
mod metrics;
mod reconcile;
mod webhook;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let variable = |name: &str| std::env::var(name).with_context(|| format!("{name} is not set"));
    let mut terminated = signal(SignalKind::terminate())?;
    let client = kube::Client::try_default().await?;
    if std::env::args().nth(1).is_some_and(|command| command == "agent") {
        let node = variable("NODE_NAME")?;
        return tokio::select! {
            result = agent::run(client, &node) => result,
            _ = terminated.recv() => Ok(()),
        };
    }
    let operator = reconcile::Operator {
        client: client.clone(),
        // Tests give each copy an API group of its own, so that they can share a cluster.
        group: variable("WIDGET_GROUP")?,
        fault: serde_json::from_value(variable("WIDGET_FAULT")?.into())?,
        image: variable("WIDGET_IMAGE").unwrap_or(widget_operator::WIDGET_IMAGE.into()),
    };
    let (watched, lease) = (variable("WATCH_NAMESPACE")?, leader::Lease::new(client, variable("POD_NAME")?));
    let lead = async {
        lease.acquire().await;
        tokio::select! {
            result = operator.run(&watched) => result,
            () = lease.hold() => anyhow::bail!("the lease was lost"),
        }
    };
    tokio::select! {
        result = lead => result,
        result = webhook::serve() => result,
        result = metrics::serve() => result,
        _ = terminated.recv() => lease.release().await,
    }
}
