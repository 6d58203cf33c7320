//! Finds the type of an expression, as far as that is certain. It may pass what the server refuses, never the reverse.

use kube::core::cel::cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue},
};

use super::{calls, refusal::Refusal, types::Type};
use crate::model::validation::pattern;

/// Names of types, and of the groups in which functions stand.
const BUILT_IN: [&str; 22] = [
    "int",
    "uint",
    "double",
    "bool",
    "string",
    "bytes",
    "list",
    "map",
    "type",
    "null_type",
    "optional_type",
    "dyn",
    "google",
    "kubernetes",
    "net",
    "optional",
    "format",
    "sets",
    "strings",
    "lists",
    "ip",
    "base64",
];
/// Macros that the parser leaves as calls. All their arguments but the last one or two name variables.
const BINDERS: [(&str, usize); 10] = [
    ("all", 2),
    ("exists", 2),
    ("existsOne", 2),
    ("exists_one", 2),
    ("transformList", 2),
    ("transformMap", 2),
    ("transformMapEntry", 2),
    ("sortBy", 1),
    ("optMap", 1),
    ("optFlatMap", 1),
];

pub struct Checker<'a> {
    variables: Vec<(String, Type<'a>)>,
    pub uses_old_self: bool,
}

impl<'a> Checker<'a> {
    pub fn new(own: Type<'a>, is_old_optional: bool) -> Self {
        let old = if is_old_optional { Type::Optional(Box::new(own.clone())) } else { own.clone() };
        Self { variables: vec![("self".into(), own), ("oldSelf".into(), old)], uses_old_self: false }
    }

    pub fn expect(&mut self, expression: &IdedExpr, wanted: &Type) -> Result<(), Refusal> {
        match self.type_of(expression)? {
            found if found.agrees_with(wanted) && !matches!(found, Type::Dynamic) => Ok(()),
            found => Err(format!("it gives {found}, and must give {wanted}").into()),
        }
    }

    fn type_of(&mut self, expression: &IdedExpr) -> Result<Type<'a>, Refusal> {
        Ok(match &expression.expr {
            Expr::Literal(literal) => match literal {
                LiteralValue::Boolean(_) => Type::Bool,
                LiteralValue::Bytes(_) => Type::Bytes,
                LiteralValue::Double(_) => Type::Double,
                LiteralValue::Int(_) => Type::Int,
                LiteralValue::Null => Type::Null,
                LiteralValue::String(_) => Type::String,
                LiteralValue::UInt(_) => Type::Uint,
            },
            Expr::Ident(name) => self.variable(name)?,
            Expr::Select(select) => {
                let field = self.type_of(&select.operand)?.field(&select.field)?;
                if select.test { Type::Bool } else { field }
            }
            Expr::List(list) => {
                let items = self.types_of(&list.elements)?;
                let is_uniform = list.optional_indices.is_empty()
                    && items.iter().all(|item| !item.is_open() && item.agrees_with(&items[0]));
                Type::List(Box::new(items.into_iter().next().filter(|_| is_uniform).unwrap_or(Type::Unknown)))
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.types_of([&entry.key, &entry.value])?;
                    }
                }
                Type::Unknown
            }
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Struct(_) | Expr::Unspecified => Type::Unknown,
        })
    }

    fn types_of<'e>(&mut self, expressions: impl IntoIterator<Item = &'e IdedExpr>) -> Result<Vec<Type<'a>>, Refusal> {
        expressions.into_iter().map(|expression| self.type_of(expression)).collect()
    }

    fn variable(&mut self, name: &str) -> Result<Type<'a>, String> {
        self.uses_old_self |= name == "oldSelf";
        match self.variables.iter().rfind(|(known, _)| known == name) {
            Some((_, found)) => Ok(found.clone()),
            None if BUILT_IN.contains(&name) => Ok(Type::Unknown),
            None => Err(format!("`{name}` is not declared: a field is `self.{name}`, and text needs quotes")),
        }
    }

    fn comprehension(&mut self, walk: &ComprehensionExpr) -> Result<Type<'a>, Refusal> {
        let item = match self.type_of(&walk.iter_range)? {
            Type::List(item) => *item,
            Type::Map(_) => Type::String,
            open if open.is_open() => Type::Unknown,
            other => return Err(format!("only a list or a map can be walked, and not {other}").into()),
        };
        let (outer, total) = (self.variables.len(), self.type_of(&walk.accu_init)?);
        self.variables.extend([(walk.iter_var.clone(), item), (walk.accu_var.clone(), total)]);
        self.type_of(&walk.loop_step)?;
        let result = self.type_of(&walk.result)?;
        self.variables.truncate(outer);
        Ok(result)
    }

    fn call(&mut self, call: &CallExpr) -> Result<Type<'a>, Refusal> {
        let (name, outer) = (call.func_name.as_str(), self.variables.len());
        let mut arguments = match call.target.as_deref().map(|target| (target, &target.expr)) {
            // A group of functions that we do not know looks like a variable.
            Some((_, Expr::Ident(group))) if !calls::is_known(name) && self.variable(group).is_err() => {
                return Err(Refusal::UnknownFunction(format!("{group}.{name}")));
            }
            target => self.types_of(target.map(|(target, _)| target))?,
        };
        if let Some((_, count)) = BINDERS.into_iter().find(|(binder, _)| *binder == name) {
            for variable in call.args.iter().take(count) {
                if let Expr::Ident(variable) = &variable.expr {
                    self.variables.push((variable.clone(), Type::Unknown));
                }
            }
            self.types_of(&call.args)?;
            self.variables.truncate(outer);
            return Ok(Type::Unknown);
        }
        arguments.extend(self.types_of(&call.args)?);
        if let Some(Expr::Literal(LiteralValue::String(text))) = call.args.last().map(|last| &last.expr) {
            match name {
                "matches" => drop(pattern::translate(text).map_err(|cause| format!("in Go's patterns {cause}"))?),
                "_?._" => {
                    return Ok(match arguments[0].field(text)? {
                        optional @ Type::Optional(_) => optional,
                        field => Type::Optional(Box::new(field)),
                    });
                }
                _ => {}
            }
        }
        calls::result(name, &arguments)
    }
}
