//! A registry's error, as it may be printed. A gateway's page can repeat the request, with its credentials.

use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::{errors::OciDistributionError, secrets::RegistryAuth};

const LONGEST: usize = 300;
const HIDDEN: &str = "(hidden)";

/// Never a URL, which may be signed, and never a body but for a registry's own messages.
pub fn describe(error: &OciDistributionError, credentials: &RegistryAuth) -> String {
    let text = match error {
        OciDistributionError::ServerError { code, .. } => return format!("it answers with the status {code}"),
        OciDistributionError::RegistryTokenDecodeError(_) => return "its token service gives no token".into(),
        OciDistributionError::JsonError(_) => return "its answer is not the JSON that a registry gives".into(),
        OciDistributionError::RegistryError { envelope, .. } if envelope.errors.is_empty() => {
            return "it gives no reason".into();
        }
        OciDistributionError::RegistryError { envelope, .. } => {
            let reasons = envelope.errors.iter().map(|error| format!("{:?}: {}", error.code, error.message));
            reasons.collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
    };
    without_credentials(text, credentials).chars().filter(|letter| !letter.is_control()).take(LONGEST).collect()
}

fn without_credentials(mut text: String, credentials: &RegistryAuth) -> String {
    if let RegistryAuth::Basic(user, password) = credentials
        && !password.is_empty()
    {
        text = text.replace(&BASE64_STANDARD.encode(format!("{user}:{password}")), HIDDEN).replace(password, HIDDEN);
    }
    // The client keeps its tokens to itself, so they are known only by their place or their look.
    let (mut words, mut follows_scheme) = (Vec::new(), false);
    for word in text.split_whitespace() {
        words.push(if follows_scheme || word.contains("eyJ") { HIDDEN } else { word });
        follows_scheme = word.to_lowercase().ends_with("bearer");
    }
    words.join(" ")
}
