//! Types as a header spells them, for C and C++ that have none of the source's own declarations.

use super::{Kind, Length, Type, Types};

/// Typedefs can make a full spelling enormous.
const MOST_CHARACTERS: usize = 2000;

impl Types<'_> {
    /// None if some type has no name. The records that it mentions are added to `tags`.
    pub fn prototype_for_header(
        &self,
        name: &str,
        function: &Type,
        parameters: &[(&str, &Type)],
        tags: &mut Vec<String>,
    ) -> Option<String> {
        let prototype = function.prototype()?;
        let list = self.parameter_list(parameters, prototype.variadic, tags)?;
        self.spell(&prototype.result, format!("{name}({list})"), tags)
    }

    fn parameter_list(
        &self,
        parameters: &[(&str, &Type)],
        is_variadic: bool,
        tags: &mut Vec<String>,
    ) -> Option<String> {
        let mut list = String::new();
        for &(name, ty) in parameters {
            list += &format!(
                "{}{}",
                if list.is_empty() { "" } else { ", " },
                self.spell(ty, name.to_owned(), tags)?
            );
            (list.len() <= MOST_CHARACTERS).then_some(())?;
        }
        Some(if list.is_empty() { "void".to_owned() } else { list + if is_variadic { ", ..." } else { "" } })
    }

    fn spell(&self, ty: &Type, declarator: String, tags: &mut Vec<String>) -> Option<String> {
        let own = ty.qualifiers;
        let words = [(own.constant, "const "), (own.volatile, "volatile "), (own.restrict, "__restrict ")];
        let qualifiers: String = words.iter().filter(|word| word.0).map(|word| word.1).collect();
        let grouped =
            || if declarator.starts_with('*') { format!("({declarator})") } else { declarator.clone() };
        let base = match &ty.kind {
            _ if declarator.len() > MOST_CHARACTERS => return None,
            Kind::Pointer(pointee) => return self.spell(pointee, format!("*{qualifiers}{declarator}"), tags),
            Kind::Array(element, length) => {
                let length = match length {
                    Length::Known(length) => length.to_string(),
                    Length::Variable(_) => "*".to_owned(),
                    Length::Unknown => String::new(),
                };
                return self.spell(element, format!("{}[{length}]", grouped()), tags);
            }
            Kind::Function(prototype) => {
                let parameters = Vec::from_iter(prototype.parameters.iter().flatten().map(|ty| ("", ty)));
                let list = self.parameter_list(&parameters, prototype.variadic, tags)?;
                return self.spell(&prototype.result, format!("{}({list})", grouped()), tags);
            }
            Kind::Vector(element, _) => {
                format!("{} __attribute__((vector_size({})))", self.base_name(element), self.size(ty)?)
            }
            // Any pointer converts to a pointer to void, and is passed as one.
            Kind::Record(id) if self.record(*id).tag.is_none() => {
                declarator.starts_with('*').then_some("void")?.to_owned()
            }
            Kind::Record(_) => {
                tags.push(self.base_name(ty));
                self.base_name(ty)
            }
            _ if ty.is_bool() => "bool".to_owned(),
            _ => self.base_name(ty),
        };
        Some(format!("{qualifiers}{base} {declarator}").trim_end().to_owned())
    }
}
