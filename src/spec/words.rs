//! The fixed words of Kubernetes and Helm, so that a wrong one does not compile.

/// Declares an enum whose variants each stand for a word.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant,)*
        }

        impl $name {
            pub(super) fn words(all: impl IntoIterator<Item = Self>) -> Vec<&'static str> {
                all.into_iter().map(|one| match one { $(Self::$variant => $word,)* }).collect()
            }
        }
    };
}

words! {
    /// What an RBAC rule allows.
    ///
    /// ```
    /// # use {dunnage::{Rule, Verb, kind}, k8s_openapi::api::core::v1::Pod};
    /// let _ = Rule::on(kind!(Pod), [Verb::Get]);
    /// ```
    ///
    /// A misspelt verb does not compile, nor does text in a verb's place:
    ///
    /// ```compile_fail,E0599
    /// # use {dunnage::{Rule, Verb, kind}, k8s_openapi::api::core::v1::Pod};
    /// let _ = Rule::on(kind!(Pod), [Verb::Gett]);
    /// ```
    ///
    /// ```compile_fail,E0271
    /// # use {dunnage::{Rule, Verb, kind}, k8s_openapi::api::core::v1::Pod};
    /// let _ = Rule::on(kind!(Pod), ["get"]);
    /// ```
    Verb {
        Get "get",
        List "list",
        Watch "watch",
        Create "create",
        Update "update",
        Patch "patch",
        Delete "delete",
        DeleteCollection "deletecollection",
        Bind "bind",
        Escalate "escalate",
        Impersonate "impersonate",
        Approve "approve",
        Sign "sign",
        Use "use",
    }
}

words! {
    /// A request that an admission webhook can see.
    Operation {
        Create "CREATE",
        Update "UPDATE",
        Delete "DELETE",
        Connect "CONNECT",
    }
}

words! {
    /// A point of a release's life at which Helm runs a hook.
    HookEvent {
        PreInstall "pre-install",
        PostInstall "post-install",
        PreUpgrade "pre-upgrade",
        PostUpgrade "post-upgrade",
        PreRollback "pre-rollback",
        PostRollback "post-rollback",
        PreDelete "pre-delete",
        PostDelete "post-delete",
        Test "test",
    }
}
