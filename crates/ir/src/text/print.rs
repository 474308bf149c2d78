//! Prints a module.

use std::fmt::{self, Display, Formatter, Write};
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{INLININGS, LINKAGES, PLAIN};
use crate::{
    Access, Aggregate, AliasClass, Asm, AsmInput, AsmPiece, Flags, Function, FunctionId, Global, LoopHints,
    Module, Op, OpKind, Parameter, Passing, Position, Region, Signature, Slot, Symbol, Type, Unroll, Value,
    float, sign_extend,
};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "pointer_bits {}", self.pointer_bits)?;
        if out.alternate() {
            self.files.iter().try_for_each(|file| writeln!(out, "file {}", quoted(file.as_bytes())))?;
        }
        self.globals.values().try_for_each(|global| print_global(self, global, out))?;
        self.functions.keys().try_for_each(|id| self.display_function(id).fmt(out))
    }
}

impl Module {
    /// One function in the text form.
    pub fn display_function(&self, id: FunctionId) -> impl Display {
        let function = &self.functions[id];
        fmt::from_fn(move |out| {
            let jumps = function.all_ops().into_iter().filter_map(|op| match function[op].kind {
                OpKind::Break(target) | OpKind::Continue(target) => Some(target),
                _ => None,
            });
            let (values, labels, slots) = Default::default();
            Printer { module: self, function, targets: jumps.collect(), values, labels, slots, out }
                .function()
        })
    }
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte) {
            text.push(byte.into());
        } else {
            text += &format!("\\{byte:02x}");
        }
    }
    text + "\""
}

fn symbol_name(name: &str) -> String {
    let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if plain { format!("@{name}") } else { format!("@{}", quoted(name.as_bytes())) }
}

/// The word for `wanted` with a space before it, or nothing.
fn word_for<T: PartialEq>(table: &[(&str, T)], wanted: &T) -> String {
    table.iter().find(|entry| entry.1 == *wanted).map_or(String::new(), |entry| format!(" {}", entry.0))
}

fn word_if(present: bool, word: &str) -> String {
    if present { format!(" {word}") } else { String::new() }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn print_global(module: &Module, global: &Global, out: &mut Formatter<'_>) -> fmt::Result {
    let Global { name, linkage, size, align, constant, contents, relocations } = global;
    write!(
        out,
        "global {}{}{}",
        symbol_name(name),
        word_for(&LINKAGES, linkage),
        word_if(*constant, "constant")
    )?;
    write!(out, " size {size} align {align}")?;
    if let Some(bytes) = contents {
        write!(out, " = {}", quoted(bytes))?;
    }
    for relocation in relocations {
        let name = symbol_name(module.name_of(relocation.symbol));
        write!(out, ", {}: {name} {}", relocation.offset, relocation.addend)?;
    }
    writeln!(out)
}

fn aggregate(word: &str, Aggregate { size, align, members, in_memory }: &Aggregate) -> String {
    let members = list(members.iter().map(|(offset, ty)| format!("{offset}: {ty}")));
    format!(" {word} size {size} align {align}{} [{members}]", word_if(*in_memory, "in_memory"))
}

fn parameter(Parameter { ty, passing, restrict, align }: &Parameter) -> String {
    let passing = match passing {
        Passing::Plain => String::new(),
        Passing::ZeroExtend => " zext".into(),
        Passing::SignExtend => " sext".into(),
        Passing::Aggregate(shape) => aggregate("aggregate", shape),
        Passing::AggregateResult(shape) => aggregate("result", shape),
    };
    format!(
        "{ty}{passing}{}{}",
        word_if(*restrict, "restrict"),
        word_if(*align != 1, &format!("align {align}"))
    )
}

fn signature(signature: &Signature, names: &[String]) -> String {
    let name = |number: usize| names.get(number).map_or(String::new(), |name| format!("{name}: "));
    let parameters = signature.parameters.iter().enumerate();
    let mut parameters: Vec<String> =
        parameters.map(|(number, item)| name(number) + &parameter(item)).collect();
    if let Some(fixed) = signature.variadic_after {
        parameters.insert(fixed.min(parameters.len()), "...".into());
    }
    let results = format!("-> ({})", list(signature.results.iter().map(parameter)));
    format!("({}){}", list(parameters), word_if(!signature.results.is_empty(), &results))
}

fn access(Access { align, volatile, class }: Access) -> String {
    let class = word_if(class != AliasClass::ANY, &format!("class {}", class.0));
    format!(" align {align}{}{class}", word_if(volatile, "volatile"))
}

fn hints(hints: LoopHints) -> String {
    let LoopHints { independent, unroll, least_trips, expected_trips, most_trips, width, jam, tag } = hints;
    let unroll = match unroll {
        Unroll::Auto => String::new(),
        Unroll::Never => " unroll never".into(),
        Unroll::Full => " unroll full".into(),
        Unroll::Times(times) => format!(" unroll {times}"),
    };
    let numbers = [
        ("least", least_trips, 0),
        ("expect", expected_trips, 0),
        ("most", most_trips, 0),
        ("width", width, 1),
        ("jam", jam, 1),
        ("tag", tag, 0),
    ];
    let numbers = numbers.map(|(name, number, usual)| word_if(number != usual, &format!("{name} {number}")));
    word_if(independent, "independent") + &unroll + &numbers.concat()
}

fn asm(Asm { template, outputs, inputs, clobbers, volatile }: &Asm) -> String {
    let strings = |texts: &[String]| list(texts.iter().map(|text| quoted(text.as_bytes())));
    let template = list(template.iter().map(|piece| match piece {
        AsmPiece::Text(text) => quoted(text.as_bytes()),
        AsmPiece::Operand { index, modifier: None } => index.to_string(),
        AsmPiece::Operand { index, modifier: Some(letter) } => {
            format!("{index}: {}", quoted(letter.to_string().as_bytes()))
        }
    }));
    let inputs = list(inputs.iter().map(|input| match input {
        AsmInput::Constraint(text) => quoted(text.as_bytes()),
        AsmInput::Tied(output) => output.to_string(),
    }));
    format!(
        "asm{} [{template}] [{}] [{inputs}] [{}]",
        word_if(*volatile, "volatile"),
        strings(outputs),
        strings(clobbers)
    )
}

fn constant(bits: u128, ty: Type, width: u32) -> String {
    if !ty.is_float() {
        return format!("{}:{ty}", if width == 1 { bits as i128 } else { sign_extend(bits, width) });
    }
    match float::to_f64(bits, width) {
        number if !number.is_finite() => format!("{bits:#x}:{ty}"),
        number if width == 32 => format!("{:?}:{ty}", number as f32),
        number => format!("{number:?}:{ty}"),
    }
}

fn number_of<K: Hash + Eq>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

struct Printer<'a, 'f> {
    module: &'a Module,
    function: &'a Function,
    targets: FxHashSet<Op>,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Op, usize>,
    slots: FxHashMap<Slot, usize>,
    out: &'a mut Formatter<'f>,
}

impl Printer<'_, '_> {
    fn function(&mut self) -> fmt::Result {
        let function = self.function;
        let parameters = function.body.map_or(&[][..], |body| &function[body].parameters);
        let names: Vec<String> = parameters.iter().map(|&value| self.operand(value)).collect();
        write!(
            self.out,
            "\nfunction {}{}",
            symbol_name(&function.name),
            signature(&function.signature, &names)
        )?;
        write!(
            self.out,
            "{}{}",
            word_for(&LINKAGES, &function.linkage),
            word_for(&INLININGS, &function.inlining)
        )?;
        self.position(function.position)?;
        if let Some(body) = function.body {
            self.out.write_str(" {\n")?;
            self.declare_slots()?;
            self.ops(body, 0)?;
        }
        writeln!(self.out)
    }

    fn declare_slots(&mut self) -> fmt::Result {
        for op in self.function.all_ops() {
            if let OpKind::SlotAddress(slot) = self.function[op].kind
                && !self.slots.contains_key(&slot)
            {
                let (number, data) = (number_of(&mut self.slots, slot), self.function.slots[slot]);
                writeln!(self.out, "  slot ${number} size {} align {}", data.size, data.align)?;
            }
        }
        Ok(())
    }

    fn position(&mut self, Position { file, line, column }: Position) -> fmt::Result {
        if self.out.alternate() && line != 0 {
            write!(self.out, " at {file}:{line}:{column}")
        } else {
            Ok(())
        }
    }

    fn operand(&mut self, value: Value) -> String {
        match self.function.constant(value) {
            Some(bits) => constant(bits, self.function.ty(value), self.function.lane_bits(value)),
            None => format!("%{}", number_of(&mut self.values, value)),
        }
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{}: {}", self.operand(value), self.function.ty(value))))
    }

    /// The operations of `region` and its closing brace.
    fn ops(&mut self, region: Region, depth: usize) -> fmt::Result {
        for &op in &self.function[region].ops {
            if !matches!(self.function[op].kind, OpKind::Constant(_)) {
                self.op(op, depth + 1)?;
            }
        }
        write!(self.out, "{:1$}}}", "", 2 * depth)
    }

    fn op(&mut self, op: Op, depth: usize) -> fmt::Result {
        let data = &self.function[op];
        let mut line = self.definitions(&data.results);
        if !line.is_empty() {
            line += " = ";
        }
        line += self.kind(&data.kind).trim_start();
        let mut flags = data.flags;
        for (word, flag) in Flags::NAMES {
            if flags.contains(flag) {
                write!(line, " {word}")?;
                flags = flags.without(flag);
            }
        }
        if self.targets.contains(&op) {
            write!(line, " ^{}", number_of(&mut self.labels, op))?;
        }
        let operands = list(data.operands.iter().map(|&value| self.operand(value)));
        write!(self.out, "{:1$}{line}{2}", "", 2 * depth, word_if(!operands.is_empty(), &operands))?;
        self.position(data.position)?;
        for (index, &region) in data.regions.iter().enumerate() {
            let parameters = self.definitions(&self.function[region].parameters);
            let parameters = word_if(!parameters.is_empty(), &format!("({parameters})"));
            writeln!(self.out, "{}{parameters} {{", word_if(index > 0, "else"))?;
            self.ops(region, depth)?;
        }
        writeln!(self.out)
    }

    fn kind(&mut self, kind: &OpKind) -> String {
        match *kind {
            OpKind::SymbolAddress(symbol) => format!("symbol {}", symbol_name(self.module.name_of(symbol))),
            OpKind::SlotAddress(slot) => format!("slot_address ${}", number_of(&mut self.slots, slot)),
            OpKind::Unary(op) => op.name().into(),
            OpKind::Binary(op) => op.name().into(),
            OpKind::Math(function) => function.name().into(),
            OpKind::Compare(predicate) => predicate.name().into(),
            OpKind::Convert(conversion) => conversion.name().into(),
            OpKind::Shuffle(ref lanes) => format!("shuffle [{}]", list(lanes.iter().map(u32::to_string))),
            OpKind::Reduce(op) => format!("reduce {}", op.name()),
            OpKind::Address { offset } => {
                format!("address{}", word_if(offset != 0, &format!("offset {offset}")))
            }
            OpKind::Load(how) => format!("load{}", access(how)),
            OpKind::Store(how) => format!("store{}", access(how)),
            OpKind::CopyMemory { align, may_overlap, volatile } => {
                let name = if may_overlap { "memmove" } else { "memcpy" };
                format!("{name}{}", access(Access { volatile, ..Access::aligned(align) }))
            }
            OpKind::SetMemory { align, volatile } => {
                format!("memset{}", access(Access { volatile, ..Access::aligned(align) }))
            }
            OpKind::Allocate { align } => format!("allocate align {align}"),
            OpKind::Call(ref call) => {
                let name = call
                    .callee
                    .map(|id| format!(" {}", symbol_name(self.module.name_of(Symbol::Function(id)))));
                let usual =
                    call.callee.is_some_and(|id| self.module.functions[id].signature == call.signature);
                format!(
                    "call{}{}",
                    name.unwrap_or_default(),
                    word_if(!usual, &signature(&call.signature, &[]))
                )
            }
            OpKind::Asm(ref statement) => asm(statement),
            OpKind::Loop(known) => format!("loop{}", hints(known)),
            OpKind::For(known) => format!("for{}", hints(known)),
            OpKind::Break(target) => format!("break ^{}", number_of(&mut self.labels, target)),
            OpKind::Continue(target) => format!("continue ^{}", number_of(&mut self.labels, target)),
            _ => word_for(&PLAIN, kind),
        }
    }
}
