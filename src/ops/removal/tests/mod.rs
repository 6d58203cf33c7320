//! Plans and removals without a cluster. `tests/cases/README.md` says how to write a case.

mod case;
mod fake;
mod faults;
mod hook;
mod plans;
