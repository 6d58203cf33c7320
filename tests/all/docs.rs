//! The examples in the docs do what they say.

use std::{fs, path::Path};

use crate::support::{
    Helm, Sandbox, Workspace,
    pages::{blocks, read, shell, steps},
    project,
};

fn all_pages() -> Vec<String> {
    let docs = fs::read_dir(project("docs")).unwrap();
    docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display())).chain(["README.md".into()]).collect()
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
    for page in all_pages() {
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
    let scripts: String = all_pages().iter().flat_map(|page| blocks(page, "sh")).collect();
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
