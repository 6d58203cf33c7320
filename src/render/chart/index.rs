//! How a chart's parts refer to each other. It is found once, so that no part searches all the others.

use super::{accounts::Owners, configuration::Sources};
use crate::{model::Model, object::kinds::Definitions};

pub struct Index<'a> {
    pub crds: Definitions<'a>,
    pub accounts: Owners<'a>,
    pub configuration: Sources<'a>,
}

impl<'a> Index<'a> {
    pub fn of(model: &'a Model) -> Self {
        Self { crds: model.definitions(), accounts: Owners::of(model), configuration: Sources::of(model) }
    }
}
