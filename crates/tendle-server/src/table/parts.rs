//! What each kind of argument adds to the description of its operation.

use axum::{
    Extension,
    extract::{Path, RawQuery, State},
    http::HeaderMap,
};
use schemars::JsonSchema;

use super::{Access, Part, Sketch};
use crate::{
    entrance::audit::Witness,
    extract::{Admin, Caller, Json, Named, Operator, Query, Raw, Upgrade},
};

impl Part for Caller {
    const ACCESS: Access = Access::Account;
}

impl Part for Admin {
    const ACCESS: Access = Access::Administrator;
}

impl Part for Operator {
    const ACCESS: Access = Access::Local;
}

impl<T: JsonSchema> Part for Query<T> {
    fn describe(sketch: &mut Sketch) {
        sketch.query::<T>();
    }
}

impl<T: JsonSchema> Part for Json<T> {
    fn describe(sketch: &mut Sketch) {
        sketch.takes::<T>("application/json");
    }
}

impl Part for Raw {
    fn describe(sketch: &mut Sketch) {
        sketch.takes_bytes();
    }
}

/// Its name is in the path.
impl<T> Part for Named<T> {}
/// Its answer says what it needs.
impl Part for Upgrade {}
impl<T> Part for State<T> {}
impl<T> Part for Extension<T> {}
impl<T> Part for Option<Extension<T>> {}
impl Part for Witness {}
impl<T> Part for Path<T> {}
impl Part for RawQuery {}
impl Part for HeaderMap {}
