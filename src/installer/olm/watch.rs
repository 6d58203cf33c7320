//! A bundle has no values. Only `watch` has a counterpart, the OperatorGroup.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::{
    installer::contract::Values,
    object::{
        json::{Json, merge},
        yaml,
    },
};

const REMEDY: &str = "with OLM, only watch.namespaces (a list) and watch.all (true or false) can be set";

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    pub namespaces: Vec<String>,
    pub all: bool,
}

/// `None` if the values say nothing of what to watch.
pub fn given(values: &Values) -> Result<Option<Watch>> {
    let mut given = json!({});
    for path in &values.files {
        let documents = yaml::parse(&yaml::read_text(path)?, &path.display().to_string())?;
        documents.iter().for_each(|document| merge(&mut given, document));
    }
    for setting in values.set.iter().chain(&values.set_string).chain(&values.set_json).flat_map(|flag| settings(flag)) {
        let watch = match setting.split_once('=').unwrap_or((setting, "")) {
            ("watch.all", all) => json!({"all": all.parse::<bool>().map_or(json!(all), |all| json!(all))}),
            ("watch.namespaces", list) => {
                let names = list.split(['{', '}', '[', ']', '"', ',', ' ']).filter(|name| !name.is_empty());
                json!({"namespaces": names.collect::<Vec<_>>()})
            }
            (other, _) => bail!("a bundle has no value `{other}`: {REMEDY}"),
        };
        merge(&mut given, &json!({"watch": watch}));
    }
    let watch = given.take_key("watch").without_blanks();
    if let Some((other, _)) = given.entries().next() {
        bail!("a bundle has no value `{other}`: {REMEDY}");
    }
    let watch = Option::<Watch>::deserialize(watch).or_else(|error| bail!("watch: {error}: {REMEDY}"))?;
    ensure!(
        watch.as_ref().is_none_or(|watch| watch.namespaces.is_empty() || !watch.all),
        "watch.all and watch.namespaces contradict each other: set only one"
    );
    Ok(watch)
}

/// Helm takes several in one flag, with commas between them and within their lists.
fn settings(flag: &str) -> impl Iterator<Item = &str> {
    let mut in_list = false;
    flag.split(move |c| {
        in_list = (in_list || "{[".contains(c)) && !"}]".contains(c);
        c == ',' && !in_list
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(flag: &str) -> Result<Option<Watch>> {
        given(&Values { set: vec![flag.into()], ..Values::default() })
    }

    #[test]
    fn each_setting_of_a_flag_counts_and_none_is_dropped() {
        let expected = Watch { namespaces: vec!["a".into(), "b".into()], all: false };
        assert_eq!(set("watch.all=false,watch.namespaces={a,b}").unwrap(), Some(expected));
        assert_eq!(given(&Values::default()).unwrap(), None);
        for (flag, cause) in [
            ("watch.namespaces={a},replicas=2", "no value `replicas`"),
            ("watch.namespace=a", "no value `watch.namespace`"),
            ("watch.all=yes", "expected a boolean"),
            ("watch.namespaces={a},watch.all=true", "contradict"),
        ] {
            assert!(set(flag).unwrap_err().to_string().contains(cause), "{flag}");
        }
    }
}
