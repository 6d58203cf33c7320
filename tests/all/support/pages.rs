//! Runs the commands that a page of the docs shows.

use std::{fs, path::Path};

use super::{Output, Workspace, project};

pub fn read(page: &str) -> String {
    fs::read_to_string(project(page)).unwrap()
}

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = read(page);
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

pub fn shell(workspace: &Workspace, script: &str) -> Output {
    let binaries = Path::new(env!("CARGO_BIN_EXE_dunnage")).parent().unwrap().display();
    Output::of(
        workspace.command("sh -ec").arg(script).env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())),
    )
}

/// A block of commands, and the output that the page shows in the block after it.
#[derive(Debug)]
pub struct Step {
    pub script: String,
    shown: String,
}

/// The steps under one heading of a page.
pub fn steps<const N: usize>(page: &str, heading: &str) -> [Step; N] {
    let text = read(page);
    let (_, section) = text.split_once(&format!("\n## {heading}\n")).unwrap_or_else(|| panic!("{page}: {heading}"));
    let blocks: Vec<_> = section.split("\n## ").next().unwrap().split("```").skip(1).step_by(2).collect();
    let step = |(index, block): (usize, &&str)| {
        let shown = blocks.get(index + 1).and_then(|next| next.strip_prefix("text\n")).unwrap_or_default();
        Some(Step { script: block.strip_prefix("sh\n")?.into(), shown: shown.into() })
    };
    blocks.iter().enumerate().filter_map(step).collect::<Vec<_>>().try_into().unwrap()
}

impl Step {
    /// Runs it, and finds each shown line in the output. Only letters are compared, since counts and columns vary.
    #[track_caller]
    pub fn exits(&self, workspace: &Workspace, code: i32) {
        // Tests share the cluster, so the namespace, the API group and the package carry the tag.
        let tagged = self.script.replace(" -n ", " -n @-").replace("widget/hello", "widgets.@.test/hello");
        let tagged = tagged.replace("Secret/", "Secret/@-");
        let output = shell(workspace, &workspace.fill(&tagged)).exits(code);
        let untagged = [("@.test", "example.com"), ("-@-", "-widget-operator-"), ("@-", ""), ("@", "widget-operator")];
        let printed = untagged.iter().fold(format!("{}{}", output.stdout, output.stderr), |text, (ours, theirs)| {
            text.replace(&workspace.fill(ours), theirs)
        });
        let letters = |text: &str| text.replace(|character: char| !character.is_alphabetic(), "");
        for part in self.shown.split(['\n', '…']) {
            assert!(letters(&printed).contains(&letters(part)), "{}does not print `{part}`:\n{printed}", self.script);
        }
    }
}
