//! dunnage on a terminal, waiting at its question or at other words. util-linux's `script` is the terminal.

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
    pub fn reach(workspace: &Workspace, arguments: &str) -> Self {
        Self::until(workspace, arguments, "[y/N] ")
    }

    /// Its temporary folder is the workspace's `tmp`, and its process ID is in the file `pid`.
    pub fn until(workspace: &Workspace, arguments: &str, words: &str) -> Self {
        std::fs::create_dir_all(workspace.path("tmp")).unwrap();
        // A shell starts its background jobs deaf to Ctrl-C, and the tests may be one.
        let line = format!(
            "echo $$ > pid; stty cols 200 rows 50; exec env --default-signal=INT '{}' {}",
            env!("CARGO_BIN_EXE_dunnage"),
            workspace.fill(arguments)
        );
        let mut script = workspace.command("script --quiet --return /dev/null --command");
        script
            .arg(line)
            .env("SHELL", "/bin/sh")
            .env("TERM", "xterm")
            .env("NO_COLOR", "1")
            .env("TMPDIR", workspace.path("tmp"));
        let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(words.as_bytes()) && script.stdout.as_mut().unwrap().read(&mut byte).unwrap() == 1 {
            shown.push(byte[0]);
        }
        let prompt = Self { script, shown: String::from_utf8_lossy(&shown).into_owned() };
        assert!(prompt.shown.ends_with(words), "it did not say `{words}`: {}", prompt.shown);
        prompt
    }

    /// Gives whether it succeeded, and what it printed from then on.
    pub fn press(self, keys: &str) -> (bool, String) {
        let (code, printed) = self.press_for_code(keys);
        (code == 0, printed)
    }

    pub fn press_for_code(mut self, keys: &str) -> (i32, String) {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut rest = String::new();
        self.script.stdout.as_mut().unwrap().read_to_string(&mut rest).unwrap();
        (self.script.wait().unwrap().code().unwrap_or(-1), rest)
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}
