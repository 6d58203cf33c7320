//! Typed, borrowed views of JSON. An object stays JSON, so that fields newer than this build survive, and each key
//! is spelt once, in its view. Reading never fails, since `check` must be able to describe a malformed object.

use serde_json::Value;

use super::json::Json;

/// A type that a field of a view can have.
pub trait Field<'a>: Sized {
    /// `value` is null where the field is absent.
    fn read(value: &'a Value) -> Self;

    /// As an item of a list; `None` leaves it out.
    fn read_item(value: &'a Value) -> Option<Self> {
        Some(Self::read(value))
    }
}

/// For what is passed on as it is.
impl<'a> Field<'a> for &'a Value {
    fn read(value: &'a Value) -> Self {
        value
    }
}

/// For text that every valid object has.
impl<'a> Field<'a> for &'a str {
    fn read(value: &'a Value) -> Self {
        value.text()
    }

    fn read_item(value: &'a Value) -> Option<Self> {
        value.as_str()
    }
}

/// Kubernetes reads empty text as unset.
impl<'a> Field<'a> for Option<&'a str> {
    fn read(value: &'a Value) -> Self {
        value.as_str().filter(|text| !text.is_empty())
    }
}

impl Field<'_> for Option<u64> {
    fn read(value: &Value) -> Self {
        value.as_u64()
    }
}

/// For a count, which Kubernetes leaves out when it is zero.
impl Field<'_> for u64 {
    fn read(value: &Value) -> Self {
        value.as_u64().unwrap_or(0)
    }
}

impl Field<'_> for bool {
    fn read(value: &Value) -> Self {
        *value == true
    }
}

impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    fn read(value: &'a Value) -> Self {
        value.list().iter().filter_map(T::read_item).collect()
    }
}

/// Declares views. Each line `method: Type = "key" / "key";` gives a method that reads the [`Field`] at that path.
macro_rules! view {
    ($($(#[$doc:meta])* $view:ident<$a:lifetime> {
        $($(#[$field_doc:meta])* $method:ident: $type:ty = $($key:literal)/+;)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $view<$a>(pub &$a serde_json::Value);

        impl<$a> $view<$a> {
            $($(#[$field_doc])* pub fn $method(self) -> $type {
                $crate::object::view::Field::read(&self.0$([$key])+)
            })*
        }

        impl<$a> $crate::object::view::Field<$a> for $view<$a> {
            fn read(value: &$a serde_json::Value) -> Self {
                Self(value)
            }
        }
    )*};
}
pub(crate) use view;
