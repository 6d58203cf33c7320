//! The operators and functions of Kubernetes's CEL, with the types of the common ones.

use super::{refusal::Refusal, types::Type};

/// Those whose arguments are not checked.
const FUNCTIONS: &str = "add asApproximateFloat asInteger bytes canonical charAt cidr compareTo containsCIDR containsIP date datetime \
    distinct dns1035Label dns1035LabelPrefix dns1123Label dns1123LabelPrefix dns1123Subdomain dns1123SubdomainPrefix duration dyn \
    equivalent family find findAll first flatten format getDate getDayOfMonth getDayOfWeek getDayOfYear getEscapedPath getFullYear \
    getHost getHostname getHours getMilliseconds getMinutes getMonth getPort getQuery getScheme getSeconds hasValue indexOf intersects \
    ip isCIDR isCanonical isGlobalUnicast isGreaterThan isIP isInteger isLessThan isLinkLocalMulticast isLinkLocalUnicast isLoopback \
    isQuantity isSemver isSorted isURL isUnspecified join labelValue last lastIndexOf major masked max min minor named none of \
    ofNonZeroValue or orValue patch prefixLength qualifiedName quantity quote range replace reverse semver sign slice sort split sub \
    substring sum timestamp type unwrap unwrapOpt uri url uuid byte validate value \
    size contains startsWith endsWith matches lowerAscii upperAscii trim int uint double string bool \
    all exists existsOne exists_one transformList transformMap transformMapEntry sortBy optMap optFlatMap";

pub fn is_known(name: &str) -> bool {
    FUNCTIONS.split_whitespace().any(|known| known == name)
}

/// A method's receiver is its first argument.
pub fn result<'a>(name: &str, arguments: &[Type<'a>]) -> Result<Type<'a>, Refusal> {
    let all_are = |wanted: Type| arguments.iter().all(|argument| argument.agrees_with(&wanted));
    let (fits, result) = match (name, arguments) {
        ("_&&_" | "_||_" | "!_" | "@not_strictly_false", _) => (all_are(Type::Bool), Type::Bool),
        ("_==_" | "_!=_", [one, other]) => (one.agrees_with(other), Type::Bool),
        ("_<_" | "_<=_" | "_>_" | "_>=_", [one, other]) => (have_an_order(one, other), Type::Bool),
        ("_+_" | "_-_" | "_*_" | "_/_" | "_%_", [one, other]) => arithmetic(name, one, other),
        ("_?_:_", [condition, one, other]) => {
            let is_plain = |branch: &Type| !branch.is_open() && !matches!(branch, Type::Null | Type::List(_));
            let result = if is_plain(one) && is_plain(other) { one.clone() } else { Type::Unknown };
            (condition.agrees_with(&Type::Bool) && one.agrees_with(other), result)
        }
        ("@in", [item, Type::List(items)]) => (item.agrees_with(items), Type::Bool),
        ("@in", [key, Type::Map(_)]) => (key.agrees_with(&Type::String), Type::Bool),
        ("@in", [_, collection]) => (collection.is_open(), Type::Bool),
        ("_[_]", [Type::List(items), index]) => (index.agrees_with(&Type::Int), *items.clone()),
        ("_[_]", [Type::Map(values), key]) => (key.agrees_with(&Type::String), *values.clone()),
        ("_[_]", [collection, _]) => (collection.is_open() || matches!(collection, Type::Optional(_)), Type::Unknown),
        ("_?._" | "_[?_]", _) => (true, Type::Optional(Box::new(Type::Unknown))),
        ("orValue", [Type::Optional(value), fallback]) => (value.agrees_with(fallback), Type::Unknown),
        ("-_", _) => (true, Type::Unknown),
        ("size", [value]) => {
            (value.is_open() || matches!(value, Type::String | Type::Bytes | Type::List(_) | Type::Map(_)), Type::Int)
        }
        ("startsWith" | "endsWith" | "matches" | "contains", [_, _]) => (all_are(Type::String), Type::Bool),
        ("lowerAscii" | "upperAscii" | "trim", [_]) => (all_are(Type::String), Type::String),
        ("hasValue", [value]) => (value.is_open() || matches!(value, Type::Optional(_)), Type::Bool),
        ("int", [_]) => (true, Type::Int),
        ("double", [_]) => (true, Type::Double),
        ("string", [_]) => (true, Type::String),
        _ if is_known(name) => (true, Type::Unknown),
        _ => return Err(Refusal::UnknownFunction(name.into())),
    };
    if fits {
        return Ok(result);
    }
    let given: Vec<_> = arguments.iter().map(Type::to_string).collect();
    Err(format!("`{}` does not take {}", name.replace(['_', '@'], ""), given.join(" and ")).into())
}

fn have_an_order(one: &Type, other: &Type) -> bool {
    let is_ordered = |value: &Type| {
        !matches!(value, Type::Optional(_) | Type::List(_) | Type::Map(_) | Type::Object { .. } | Type::Metadata)
    };
    // Null passes for a timestamp or a duration, but not beside itself.
    let are_null = matches!((one, other), (Type::Null, Type::Null));
    is_ordered(one)
        && is_ordered(other)
        && !are_null
        && (one.agrees_with(other) || (one.is_number() && other.is_number()))
}

fn arithmetic<'a>(operator: &str, one: &Type<'a>, other: &Type<'a>) -> (bool, Type<'a>) {
    let may_be_time = |value: &Type| matches!(value, Type::Timestamp | Type::Duration | Type::Null);
    let takes = match one {
        _ if one.is_open() || other.is_open() => return (true, Type::Unknown),
        _ if may_be_time(one) && may_be_time(other) => return (true, Type::Unknown),
        Type::Int | Type::Uint => true,
        Type::Double => operator != "_%_",
        Type::String | Type::Bytes | Type::List(_) => operator == "_+_",
        _ => false,
    };
    (takes && one.agrees_with(other), one.clone())
}
