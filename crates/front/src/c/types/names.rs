//! Types as messages spell them.

use super::{Float, Integer, Kind, Length, Rank, Type, Types};

/// A type can be built from typedefs that make its full spelling enormous.
const MOST_CHARACTERS: usize = 200;

impl Types<'_> {
    /// In backquotes.
    pub fn name(&self, ty: &Type) -> String {
        format!("`{}`", self.declare(ty, String::new(), true).trim())
    }

    fn declare(&self, ty: &Type, declarator: String, with_parameters: bool) -> String {
        let words = [(ty.qualifiers.constant, "const "), (ty.qualifiers.volatile, "volatile ")];
        let qualifiers: String = words.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| *word).collect();
        let grouped =
            || if declarator.starts_with('*') { format!("({declarator})") } else { declarator.clone() };
        let (inner, declarator) = match &ty.kind {
            _ if declarator.len() > MOST_CHARACTERS => return format!("... {declarator}"),
            Kind::Pointer(pointee) => (&**pointee, format!("*{qualifiers}{declarator}")),
            Kind::Array(element, Length::Known(length)) => (&**element, format!("{}[{length}]", grouped())),
            Kind::Array(element, Length::Variable(_)) => (&**element, grouped() + "[*]"),
            Kind::Array(element, Length::Unknown) => (&**element, grouped() + "[]"),
            Kind::Function(prototype) => {
                let parameters = prototype.parameters.iter().flatten().filter(|_| with_parameters);
                let names = parameters.map(|ty| self.declare(ty, String::new(), false).trim().to_owned());
                (&prototype.result, format!("{}({})", grouped(), Vec::from_iter(names).join(", ")))
            }
            _ => return format!("{qualifiers}{} {declarator}", self.base_name(ty)),
        };
        self.declare(inner, declarator, with_parameters)
    }

    pub fn base_name(&self, ty: &Type) -> String {
        match &ty.kind {
            Kind::Integer(integer) => integer_name(*integer),
            Kind::Float(float) => float_name(*float).to_owned(),
            Kind::Complex(float) => format!("{} _Complex", float_name(*float)),
            Kind::Vector(element, lanes) => format!("vector of {lanes} {}", self.base_name(element)),
            Kind::Record(id) => {
                let record = self.record(*id);
                let keyword = if record.is_union { "union" } else { "struct" };
                format!("{keyword} {}", record.tag.as_deref().unwrap_or("{...}"))
            }
            _ => "void".to_owned(),
        }
    }
}

fn integer_name(Integer { rank, signed, .. }: Integer) -> String {
    let name = match rank {
        Rank::Bool => return "_Bool".to_owned(),
        Rank::PlainChar => return "char".to_owned(),
        Rank::Char if signed => "signed char",
        Rank::Char => "char",
        Rank::Short => "short",
        Rank::Int => "int",
        Rank::Long => "long",
        Rank::LongLong => "long long",
        Rank::Int128 => "__int128",
    };
    if signed { name.to_owned() } else { format!("unsigned {name}") }
}

fn float_name(float: Float) -> &'static str {
    match float {
        Float::StoredHalf => "__fp16",
        Float::Half => "_Float16",
        Float::Single => "float",
        Float::Double => "double",
        Float::Long(_) => "long double",
    }
}
