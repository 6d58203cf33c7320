//! References to chart values that the compiler checks.

use std::{fmt, marker::PhantomData};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{
    fill::{self, Filled, Scalar},
    standalone::standalone,
};
use crate::object::json::Json;

/// A [`ValueRef`] to a field of the struct that [`Spec::values`](crate::Spec::values) was given.
///
/// It expands in your crate and reads the struct with your own `schemars`, so that can be any version. The name
/// follows `#[serde(rename_all)]`.
///
/// ```
/// #[derive(schemars::JsonSchema)]
/// struct Settings { agent: Agent }
///
/// #[derive(schemars::JsonSchema)]
/// #[serde(rename_all = "camelCase")]
/// struct Agent { log_level: String }
///
/// let argument = format!("--log={}", dunnage::value!(Settings.agent.log_level));
/// assert_eq!(argument, "--log=${dunnage.values.agent.logLevel}");
/// ```
///
/// A field that the struct lacks does not compile:
///
/// ```compile_fail,E0609
/// # #[derive(schemars::JsonSchema)] struct Settings { agent: Agent }
/// # #[derive(schemars::JsonSchema)] struct Agent { log_level: String }
/// let argument = format!("--log={}", dunnage::value!(Settings.agent.loglevel));
/// ```
#[macro_export]
macro_rules! value {
    ($($settings:ident)::+ $(. $field:ident)+) => {
        $crate::ValueRef::__of_field(
            schemars::schema_for!($($settings)::+),
            &[$(stringify!($field)),+],
            |settings: &$($settings)::+| &settings$(.$field)+,
        )
    };
}

/// A chart value of type `T`, from [`value!`](crate::value!). It displays and serializes as its placeholder,
/// `${dunnage.values.NAME}`.
pub struct ValueRef<T> {
    name: String,
    r#type: PhantomData<fn() -> T>,
}

impl<T> ValueRef<T> {
    /// For `value!` alone.
    #[doc(hidden)]
    pub fn __of_field<S>(schema: impl Serialize, fields: &[&str], _: fn(&S) -> &T) -> Self {
        let mut schema = &standalone(&serde_json::to_value(schema).unwrap_or_default());
        let mut names = Vec::new();
        for field in fields {
            let name = serialized_name(field.trim_start_matches("r#"), schema);
            schema = &schema["properties"][name];
            names.push(name);
        }
        Self { name: names.join("."), r#type: PhantomData }
    }

    /// The value as text, even as a whole field of a kind whose schema dunnage lacks.
    pub fn text(&self) -> String {
        self.placeholder("text")
    }

    /// The value, in an argument or another list item that is left out while the value is null, empty or false.
    pub fn optional(&self) -> String {
        self.placeholder("optional")
    }

    /// Puts a number or a boolean where a typed field cannot hold a placeholder.
    ///
    /// `build` is called with two samples, and the value takes each place in which the results differ. So `build`
    /// must only pass its argument on: to a field, or into text. Computing with it is an error of the spec where the
    /// samples show it. Nest the calls for several values.
    ///
    /// ```
    /// # use k8s_openapi::api::core::v1::PodSpec;
    /// #[derive(schemars::JsonSchema)]
    /// struct Settings { host: bool }
    ///
    /// let pod = dunnage::value!(Settings.host).fill(|host| PodSpec { host_network: Some(host), ..PodSpec::default() });
    /// let workload = dunnage::Workload::deployment("manager", pod);
    /// ```
    pub fn fill<R: Serialize>(&self, build: impl Fn(T) -> R) -> Filled
    where
        T: Scalar,
    {
        fill::fill(&self.name, &self.to_string(), &self.text(), build)
    }

    fn placeholder(&self, form: &str) -> String {
        placeholder(form, &self.name)
    }
}

impl ValueRef<bool> {
    /// No text, in an argument or another list item that is there only while the value is true.
    pub fn when(&self) -> String {
        self.placeholder("when")
    }
}

impl<T> ValueRef<Vec<T>> {
    /// An element, in an argument or another list item that is repeated for each.
    pub fn each(&self) -> String {
        self.placeholder("each")
    }
}

pub(super) fn placeholder(form: &str, name: &str) -> String {
    format!("${{dunnage.{form}.{name}}}")
}

/// A field with a `rename` of its own is not found. It keeps Rust's name, which the spec then reports as unknown.
fn serialized_name<'a>(field: &'a str, schema: &'a Value) -> &'a str {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let names = || schema["properties"].entries().map(|(name, _)| name.as_str());
    names().find(|name| *name == field).or_else(|| names().find(|name| plain(name) == plain(field))).unwrap_or(field)
}

impl<T> Clone for ValueRef<T> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), r#type: PhantomData }
    }
}

impl<T> fmt::Debug for ValueRef<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("ValueRef").field(&self.name).finish()
    }
}

impl<T> fmt::Display for ValueRef<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.placeholder("values"))
    }
}

impl<T> Serialize for ValueRef<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Names a chart value of type `T`: a [`value!`](crate::value!), or a name as text such as `"agent.enabled"`.
///
/// ```
/// # #[derive(schemars::JsonSchema)] struct Settings { enabled: bool, level: String }
/// let _ = dunnage::Object::file("extra.yaml").when(dunnage::value!(Settings.enabled));
/// ```
///
/// A value of another type does not compile:
///
/// ```compile_fail,E0277
/// # #[derive(schemars::JsonSchema)] struct Settings { enabled: bool, level: String }
/// let _ = dunnage::Object::file("extra.yaml").when(dunnage::value!(Settings.level));
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` does not name a chart value of type `{T}`")]
pub trait ValueName<T> {
    /// The name, with dots between its parts.
    fn into_name(self) -> String;
}

impl<T> ValueName<T> for ValueRef<T> {
    fn into_name(self) -> String {
        self.name
    }
}

#[diagnostic::do_not_recommend]
impl<T, S: Into<String>> ValueName<T> for S {
    fn into_name(self) -> String {
        self.into()
    }
}
