//! An operator's library, laid out as real ones are, for `init --rust` to find its types in.

pub mod api;
mod tenant;

pub use self::tenant::*;
