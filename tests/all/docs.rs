//! The examples in the docs do what they say.

use crate::support::{Helm, Output, Sandbox, Workspace, project};

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(project(page)).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

pub fn shell(workspace: &Workspace, script: &str) -> Output {
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_dunnage")).parent().unwrap().display();
    Output::of(
        workspace.command("sh -ec").arg(script).env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())),
    )
}

#[test]
fn the_yaml_tutorial_runs_from_start_to_end() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let [init, generate, run] = blocks("docs/from-yaml.md", "sh").try_into().unwrap();
    shell(&sandbox, &init).ok();
    sandbox.write_exactly("dunnage.yaml", &blocks("docs/from-yaml.md", "yaml")[0]);
    shell(&sandbox, &generate).ok();
    // The tutorial's image does not exist, so the example operator stands in.
    sandbox.spec("dunnage", "");
    shell(&sandbox, &sandbox.fill(&run.replace("widgets", "@-widgets"))).ok().says("+  replicas: 2").says("clean");
}

#[cfg(unix)]
#[test]
fn every_command_in_the_docs_is_one_that_dunnage_takes() {
    let pages = std::fs::read_dir(project("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let scripts: String = pages.chain(["README.md".into()]).flat_map(|page| blocks(&page, "sh")).collect();
    let examples = std::fs::read_to_string(project("docs/commands.md")).unwrap();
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
