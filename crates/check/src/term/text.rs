//! Terms as text, for messages.

use fugato_machine::meaning::Operator;

use super::{Name, Node, Term, Terms, WIDEST_SUM, signed};

/// Deeper parts are shown as dots.
const DEPTH: u32 = 3;

impl Terms {
    pub fn show(&self, term: Term) -> String {
        self.show_to(term, DEPTH)
    }

    /// The name without what follows a line end in it, which only keeps it apart from others.
    fn show_name(&self, name: Name) -> &str {
        self.names[name.0 as usize].lines().next().unwrap_or_default()
    }

    fn show_to(&self, term: Term, depth: u32) -> String {
        let width = self.width(term);
        let list = |parts: &[Term], separator: &str| {
            Vec::from_iter(parts.iter().map(|&part| self.show_to(part, depth - 1))).join(separator)
        };
        match self.node(term) {
            Node::Constant(value) if (2..=WIDEST_SUM).contains(&width) => {
                signed(*value as u64, width).to_string()
            }
            Node::Constant(value) => format!("{value:#x}"),
            Node::Variable { name, .. } | Node::Symbol(name) => self.show_name(*name).to_owned(),
            Node::Passes(_) => "passes".to_owned(),
            Node::Offset(..) | Node::Sum(_) => self.show_sum(term, depth),
            Node::Apply(Operator::ZeroExtend | Operator::Extract { low: 0 }, [inner, ..])
                if !matches!(self.node(*inner), Node::Offset(..) | Node::Sum(_)) =>
            {
                self.show_to(*inner, depth)
            }
            _ if depth == 0 => "...".to_owned(),
            Node::Product(factors) => list(factors, "*"),
            Node::Apply(operator, arguments) => {
                format!("{}({})", operator_name(*operator), list(&arguments[..operator.arity()], ", "))
            }
            Node::Function(name, arguments) => {
                format!("{}({})", self.show_name(*name), list(arguments, ", "))
            }
            Node::Load { address, stores, .. } if stores.is_empty() => format!("[{}]", list(&[*address], "")),
            Node::Load { address, stores, .. } => format!("[{}]#{}", list(&[*address], ""), stores.len()),
            Node::Store { address, value, .. } => {
                format!("[{}] = {}", list(&[*address], ""), list(&[*value], ""))
            }
        }
    }

    fn show_sum(&self, term: Term, depth: u32) -> String {
        let width = self.width(term);
        let mut text = String::new();
        let mut add = |coefficient: i128, body: String| {
            let sign = match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += sign;
            text += &body;
        };
        for (atom, coefficient) in self.addends(term) {
            let (coefficient, atom) = (signed(coefficient, width), self.show_to(atom, depth));
            add(
                coefficient,
                if coefficient.abs() == 1 { atom } else { format!("{}*{atom}", coefficient.abs()) },
            );
        }
        let offset = signed(self.split_offset(term).1, width);
        if offset != 0 {
            add(offset, offset.abs().to_string());
        }
        text
    }
}

fn operator_name(operator: Operator) -> String {
    match operator {
        Operator::Extract { low } => format!("bits{low}"),
        _ => format!("{operator:?}").to_lowercase(),
    }
}
