//! The rules of evidence by name, each with its strength. `evidence` has a function of the same name for each.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// The API server or the installer recorded it.
    Proof,
    /// The package says so, or the user does.
    Declared,
    /// It is inferred from what anyone could have written.
    Hint,
}

impl Strength {
    pub fn word(self) -> &'static str {
        match self {
            Self::Proof => "proof",
            Self::Declared => "declared",
            Self::Hint => "hint",
        }
    }
}

macro_rules! rules {
    ($($rule:ident $name:literal $strength:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule { $($rule),+ }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule),+];

            /// Reports and stored plans have it, so it never changes.
            pub fn name(self) -> &'static str {
                match self { $(Self::$rule => $name),+ }
            }

            pub fn strength(self) -> Strength {
                match self { $(Self::$rule => Strength::$strength),+ }
            }
        }
    };
}

rules! {
    Record "record" Proof,
    Annotated "annotated" Proof,
    Applied "applied" Proof,
    Controller "controller" Proof,
    Hook "hook" Proof,
    CreatedForRelease "created-for-release" Proof,
    InstallerObject "installer-object" Proof,
    LabelledByInstaller "labelled-by-installer" Proof,
    InBundle "in-bundle" Proof,
    TakenByAnother "taken-by-another" Proof,
    NeededByAnother "needed-by-another" Proof,
    Owned "owned" Proof,
    HeldLease "held-lease" Proof,
    BoundVolume "bound-volume" Proof,
    Tracked "tracked" Proof,
    RecordedCrd "recorded-crd" Proof,
    PackagedCrd "packaged-crd" Declared,
    DeclaredResource "declared-resource" Declared,
    DeclaredOperand "declared-operand" Declared,
    RollbackCopy "rollback-copy" Declared,
    Included "included" Declared,
    InferredCrd "inferred-crd" Hint,
    ReconciledCrd "reconciled-crd" Hint,
    ReconciledResource "reconciled-resource" Hint,
    RefersToRelease "refers-to-release" Hint,
    Endpoints "endpoints" Hint,
    StatefulSetClaim "stateful-set-claim" Hint,
    MadeAgain "made-again" Hint,
    HookJob "hook-job" Hint,
    FieldManager "field-manager" Hint,
    Labelled "labelled" Hint,
    Unannotated "unannotated" Hint,
    Disputed "disputed" Hint,
    Remembered "remembered" Hint,
}

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name)
    }

    /// Whether it may delete only what is in the backup: nothing but a guess at its maker speaks for that.
    pub fn needs_backup(self) -> bool {
        matches!(self, Self::HookJob | Self::FieldManager | Self::Labelled | Self::Remembered)
    }
}
