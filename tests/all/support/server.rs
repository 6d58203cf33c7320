//! Servers on loopback that end with their test.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
};

use serde_json::json;

use super::{Workspace, eventually, given, overlay, yaml};

/// Debian's docker-registry, or another server of the test's own.
pub struct Server {
    process: Child,
    pub host: String,
}

impl Server {
    pub fn start(workspace: &Workspace, line: impl FnOnce(&str) -> String) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let process = workspace.command(&line(&host)).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the server listens", || TcpStream::connect(&host).is_ok());
        Self { process, host }
    }

    pub fn registry(workspace: &Workspace, more: &str) -> Option<Self> {
        given("DUNNAGE_TEST_REGISTRY")?;
        Some(Self::start(workspace, |host| {
            let mut config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": host}});
            overlay(&mut config, &yaml(more));
            workspace.write_exactly("registry.yaml", config.to_string());
            "docker-registry serve registry.yaml".into()
        }))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
