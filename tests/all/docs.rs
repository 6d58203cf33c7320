//! The examples in the docs do what they say.

use std::{fs, path::Path};

use crate::support::{Helm, Output, Sandbox, Workspace, project};

fn read(page: &str) -> String {
    fs::read_to_string(project(page)).unwrap()
}

fn pages() -> Vec<String> {
    let docs = fs::read_dir(project("docs")).unwrap();
    docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display())).chain(["README.md".into()]).collect()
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

/// With the example operator's files where a clone has them.
fn clone_with_cluster() -> Option<Sandbox> {
    let sandbox = Sandbox::new(Helm::Four)?;
    sandbox.spec("examples/widget-operator/dunnage", "");
    let widget = "examples/widget-operator/widget.yaml";
    sandbox.write(widget, read(widget).replace("example.com", "@.test"));
    Some(sandbox)
}

#[test]
fn the_readme_leads_from_a_spec_to_an_uninstall() {
    let [package, install, uninstall] = steps("README.md", "I ship an operator");
    package.exits(&Workspace::new(), 0);
    let Some(sandbox) = clone_with_cluster() else { return };
    install.exits(&sandbox, 0);
    uninstall.exits(&sandbox, 0);
}

#[test]
fn the_readme_takes_an_operator_off_a_cluster() {
    let Some(sandbox) = clone_with_cluster() else { return };
    sandbox.package("bundles/widget-operator", "");
    for step in steps::<3>("README.md", "I need one off my cluster") {
        step.exits(&sandbox, 0);
    }
}

#[test]
fn the_readmes_spec_is_part_of_one_that_is_compiled() {
    assert!(blocks("docs/from-rust.md", "rust")[0].contains(&blocks("README.md", "rust")[0]));
}

#[test]
fn the_page_on_exit_codes_leads_from_3_over_4_to_0() {
    let Some(sandbox) = clone_with_cluster() else { return };
    for (step, code) in steps::<4>("docs/exit-codes.md", "An example of both").iter().zip([0, 3, 4, 0]) {
        step.exits(&sandbox, code);
    }
}

#[test]
fn the_yaml_tutorial_runs_from_start_to_end() {
    const PAGE: &str = "docs/from-yaml.md";
    let ([init], [generate]) = (steps(PAGE, "Describe the operator"), steps(PAGE, "Generate and check"));
    let workspace = Workspace::new();
    init.exits(&workspace, 0);
    workspace.write_exactly("dunnage.yaml", &blocks(PAGE, "yaml")[0]);
    generate.exits(&workspace, 0);
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    // The tutorial's image does not exist, so the example operator stands in, as the page says.
    sandbox.spec("dunnage", "");
    let [run] = steps(PAGE, "Run it");
    run.exits(&sandbox, 0);
}

/// What is outside a page's code blocks.
fn prose(path: &Path) -> String {
    fs::read_to_string(path).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes them from headings.
fn anchors(path: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|character: char| !character.is_alphanumeric() && !"-_".contains(character), "")
    };
    prose(path).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let (path, text) = (project(&page), prose(&project(&page)));
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(&anchor.to_owned())) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[cfg(unix)]
#[test]
fn every_command_in_the_docs_is_one_that_dunnage_takes() {
    let scripts: String = pages().iter().flat_map(|page| blocks(page, "sh")).collect();
    let examples = read("docs/commands.md");
    let examples =
        examples.lines().filter_map(|line| line.strip_prefix("  ")).map(|line| line.split("  ").next().unwrap());
    let lines: Vec<_> =
        scripts.lines().chain(examples).filter(|line| line.starts_with("dunnage ") && !line.contains("://")).collect();
    assert!(lines.len() > 40, "{lines:?}");
    for line in lines {
        // Most fail for want of a cluster or a file, and none may for its usage.
        let output = shell(
            &Workspace::new(),
            &line.replace("~/", "./").replace("> ./.local/share/bash-completion/completions/", "> "),
        );
        assert!(output.code < 2, "{line}\n{}", output.stderr);
    }
}
