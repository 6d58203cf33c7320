//! What sits above an installer, and would put a release back: Argo CD's Applications, and Flux's HelmReleases and
//! Kustomizations. Each of these objects is called a controller here.

mod argocd;
mod controller;
mod controllers;
mod flux;
mod oversight;
pub mod patches;

pub use self::{controller::Controller, controllers::Controllers, oversight::Oversight};
