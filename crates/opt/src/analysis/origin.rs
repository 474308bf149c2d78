//! Which object each pointer points into.

use fugato_ir::{Function, Op, OpKind, Passing, SecondaryMap, Slot, Symbol, Value};
use rustc_hash::FxHashSet;

use crate::edit::body;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A parameter that is `restrict`, or that points to the function's own copy of an aggregate.
    Restricted(Value),
    Parameter(Value),
    Symbol(Symbol),
    Slot(Slot),
    Allocation(Op),
    /// Loaded, returned, made from an integer, or one of several.
    Unknown,
}

impl Origin {
    /// Whether nothing reaches the object but pointers that this function derives from its own.
    fn is_private(self) -> bool {
        matches!(self, Self::Restricted(_) | Self::Slot(_) | Self::Allocation(_))
    }
}

pub struct Origins {
    origins: SecondaryMap<Value, Option<Origin>>,
    /// The objects that a pointer of unknown origin may have been derived from.
    escaped: FxHashSet<Origin>,
}

impl Origins {
    pub fn new(function: &Function) -> Self {
        let mut flows = Flows::default();
        for (&value, parameter) in
            function[body(function)].parameters.iter().zip(&function.signature.parameters)
        {
            let is_restricted = parameter.restrict || matches!(parameter.passing, Passing::Aggregate(_));
            flows.sources.push((
                value,
                if is_restricted { Origin::Restricted(value) } else { Origin::Parameter(value) },
            ));
        }
        flows.add_region(function, body(function), None);
        let mut origins = SecondaryMap::<Value, Option<Origin>>::new();
        let mut escaped = FxHashSet::default();
        while let Some((value, origin)) = flows.sources.pop() {
            let merged = match origins[value] {
                Some(known) if known != origin => {
                    escaped.extend([known, origin]);
                    Origin::Unknown
                }
                _ => origin,
            };
            if origins[value].replace(merged) != Some(merged) {
                flows.sources.extend(flows.into[value].iter().map(|&next| (next, merged)));
            }
        }
        escaped.extend(flows.leaked.iter().filter_map(|&value| origins[value]));
        Self { origins, escaped }
    }

    pub fn of(&self, pointer: Value) -> Origin {
        self.origins[pointer].unwrap_or(Origin::Unknown)
    }

    pub fn may_coincide(&self, first: Origin, second: Origin) -> bool {
        match (first, second) {
            _ if first == second => true,
            (Origin::Unknown, other) | (other, Origin::Unknown) => {
                !other.is_private() || self.escaped.contains(&other)
            }
            (Origin::Symbol(_), Origin::Symbol(_)) => false,
            _ => !first.is_private() && !second.is_private(),
        }
    }
}

/// Where pointers come from and go to.
#[derive(Default)]
struct Flows {
    sources: Vec<(Value, Origin)>,
    into: SecondaryMap<Value, Vec<Value>>,
    leaked: Vec<Value>,
}

impl Flows {
    /// Joins the two lists from their ends, which skips a `For`'s trip count and a `Select`'s condition.
    fn join(&mut self, function: &Function, from: &[Value], to: &[Value]) {
        for (&from, &to) in
            from.iter().rev().zip(to.iter().rev()).filter(|pair| function.ty(*pair.1).is_pointer())
        {
            self.into[from].push(to);
        }
    }

    fn add_region(&mut self, function: &Function, region: fugato_ir::Region, owner: Option<Op>) {
        let carried = |op: Op| &function[function[op].regions[0]].parameters;
        for &op in &function[region].ops {
            let (operands, results) = (&function[op].operands, &function[op].results);
            match (&function[op].kind, owner) {
                (OpKind::Address { .. }, _) => self.join(function, &operands[..1], results),
                (OpKind::Select, _) => {
                    self.join(function, &operands[..2], results);
                    self.join(function, operands, results);
                }
                (OpKind::Loop(_), _) => self.join(function, operands, carried(op)),
                (OpKind::For(_), _) => {
                    self.join(function, operands, carried(op));
                    self.join(function, carried(op), results);
                }
                (OpKind::Yield, Some(target)) | (&OpKind::Continue(target), _)
                    if function[target].kind.is_loop() =>
                {
                    self.join(function, operands, carried(target));
                }
                (OpKind::Yield, Some(target)) | (&OpKind::Break(target), _) => {
                    self.join(function, operands, &function[target].results);
                }
                (OpKind::If | OpKind::Block, _) => {}
                _ => self.add_plain(function, op),
            }
            function[op].regions.iter().for_each(|&inner| self.add_region(function, inner, Some(op)));
        }
    }

    fn add_plain(&mut self, function: &Function, op: Op) {
        let data = &function[op];
        let origin = match data.kind {
            OpKind::SymbolAddress(symbol) => Origin::Symbol(symbol),
            OpKind::SlotAddress(slot) => Origin::Slot(slot),
            OpKind::Allocate { .. } => Origin::Allocation(op),
            _ => Origin::Unknown,
        };
        let is_pointer = |value: &&Value| function.ty(**value).is_pointer();
        self.sources.extend(data.results.iter().filter(is_pointer).map(|&value| (value, origin)));
        let only_dereferenced = match data.kind {
            OpKind::Load(_) | OpKind::Store(_) | OpKind::SetMemory { .. } => 1,
            OpKind::CopyMemory { .. } | OpKind::Compare(_) => 2,
            _ => 0,
        };
        self.leaked.extend(data.operands[only_dereferenced..].iter().filter(is_pointer));
    }
}
