//! dunnage on a terminal, waiting at its question. util-linux's `script` is the terminal.

use std::{
    io::{Read, Write},
    process::{Child, Stdio},
};

use super::Workspace;

pub struct Prompt {
    script: Child,
    pub shown: String,
}

impl Prompt {
    /// Its temporary folder is the workspace's `tmp`, and its process ID is in the file `pid`.
    pub fn reach(workspace: &Workspace, arguments: &str) -> Self {
        std::fs::create_dir_all(workspace.path("tmp")).unwrap();
        // A shell starts its background jobs deaf to Ctrl-C, and the tests may be one.
        let line = format!(
            "echo $$ > pid; exec env --default-signal=INT '{}' {}",
            env!("CARGO_BIN_EXE_dunnage"),
            workspace.fill(arguments)
        );
        let mut script = workspace.command("script --quiet --return /dev/null --command");
        script.arg(line).env("SHELL", "/bin/sh").env("NO_COLOR", "1").env("TMPDIR", workspace.path("tmp"));
        let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(b"[y/N] ") && script.stdout.as_mut().unwrap().read(&mut byte).unwrap() == 1 {
            shown.push(byte[0]);
        }
        let prompt = Self { script, shown: String::from_utf8_lossy(&shown).into_owned() };
        assert!(prompt.shown.ends_with("[y/N] "), "it did not ask: {}", prompt.shown);
        prompt
    }

    /// Gives whether it succeeded, and what it printed from then on.
    pub fn press(mut self, keys: &str) -> (bool, String) {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut rest = String::new();
        self.script.stdout.as_mut().unwrap().read_to_string(&mut rest).unwrap();
        (self.script.wait().unwrap().success(), rest)
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}
