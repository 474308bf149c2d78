//! Parses a module in three sweeps: the names of symbols, their headers, and the bodies.

use cranelift_entity::EntityRef;
use fugato_base::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed};
use super::header::PARENTHESES;
use super::{INLININGS, LINKAGES, PLAIN};
use crate::verify::find_violation;
use crate::{
    Access, BinaryOp, Builder, Call, Conversion, Flags, Function, FunctionId, Global, GlobalId, MAX_NESTING,
    MathFunction, Module, Op, OpKind, Predicate, Relocation, Signature, Slot, Symbol, Type, UnaryOp, Value,
    float, mask, sign_extend,
};

type Symbols = FxHashMap<String, Symbol>;

/// Reads and verifies a module.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    let mut cursor = Cursor::new(text);
    cursor.skip_blank_lines();
    cursor.expect("pointer_bits")?;
    let mut module = Module::new(
        cursor.read("32 or 64", |token| token.parse().ok().filter(|bits| [32, 64].contains(bits)))?,
    );
    cursor.end_line()?;
    let symbols = collect_symbols(cursor)?;
    let bodies = parse_headers(cursor, &symbols, &mut module)?;
    let signatures: Vec<Signature> =
        module.functions.values().map(|function| function.signature.clone()).collect();
    let mut offsets = FxHashMap::default();
    for Body { id, names, start } in bodies {
        let mut parser = BodyParser::new(start, &mut module.functions[id], &symbols, &signatures);
        parser.values.extend(names.into_iter().zip(parser.builder.parameters()));
        parser.region(1)?;
        offsets.insert((id, None), start.offset);
        offsets.extend(parser.offsets.into_iter().map(|(op, offset)| ((id, Some(op)), offset)));
    }
    find_violation(&module).map_err(|violation| {
        let offset = violation.function.and_then(|id| offsets.get(&(id, violation.op)));
        Diagnostic { message: violation.message, span: offset.map(|&offset| Span::new(offset, offset + 1)) }
    })?;
    Ok(module)
}

fn collect_symbols(mut cursor: Cursor<'_>) -> Parsed<Symbols> {
    let (mut symbols, mut functions, mut globals) = (Symbols::default(), 0, 0);
    while !cursor.peek().is_empty() {
        let symbol = match cursor.take() {
            "function" => Some((Symbol::Function(FunctionId::new(functions)), &mut functions)),
            "global" => Some((Symbol::Global(GlobalId::new(globals)), &mut globals)),
            _ => None,
        };
        if let Some((symbol, count)) = symbol {
            *count += 1;
            let start = cursor;
            if symbols.insert(cursor.symbol_name()?, symbol).is_some() {
                return Err(start.error("this name is defined twice"));
            }
        }
        while !matches!(cursor.take(), "\n" | "") {}
        cursor.skip_blank_lines();
    }
    Ok(symbols)
}

fn symbol(cursor: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<Symbol> {
    let start = *cursor;
    let name = cursor.symbol_name()?;
    symbols.get(&name).copied().ok_or_else(|| start.error(format!("`{name}` is not declared")))
}

struct Body<'t> {
    id: FunctionId,
    names: Vec<&'t str>,
    start: Cursor<'t>,
}

fn parse_headers<'t>(
    mut cursor: Cursor<'t>,
    symbols: &Symbols,
    module: &mut Module,
) -> Parsed<Vec<Body<'t>>> {
    let mut bodies = Vec::new();
    while !cursor.peek().is_empty() {
        if cursor.eat("file") {
            module.files.push(cursor.string()?);
        } else if cursor.eat("global") {
            module.globals.push(global(&mut cursor, symbols)?);
        } else if cursor.eat("function") {
            let name = cursor.symbol_name()?;
            let (signature, names) = cursor.signature()?;
            let id = module.declare(name, signature);
            let function = &mut module.functions[id];
            function.linkage = cursor.eat_from(&LINKAGES).unwrap_or_default();
            function.inlining = cursor.eat_from(&INLININGS).unwrap_or_default();
            function.position = cursor.position()?;
            if cursor.peek() == "{" {
                if names.len() != function.signature.parameters.len() {
                    return Err(cursor.error("a function with a body names all its parameters"));
                }
                bodies.push(Body { id, names, start: cursor });
                skip_braces(&mut cursor)?;
            }
        } else {
            return Err(cursor.expected("`function`, `global` or `file`"));
        }
        cursor.end_line()?;
    }
    Ok(bodies)
}

fn skip_braces(cursor: &mut Cursor<'_>) -> Parsed<()> {
    let start = *cursor;
    let mut depth = 0;
    loop {
        match cursor.take() {
            "{" => depth += 1,
            "}" if depth == 1 => return Ok(()),
            "}" => depth -= 1,
            "\n" if !matches!(cursor.peek(), "function" | "global") => {}
            "\n" | "" => return Err(start.error("this brace is never closed")),
            _ => {}
        }
    }
}

fn global(cursor: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<Global> {
    let mut global = Global {
        name: cursor.symbol_name()?,
        linkage: cursor.eat_from(&LINKAGES).unwrap_or_default(),
        constant: cursor.eat("constant"),
        size: cursor.required("size")?,
        align: cursor.required("align")?,
        contents: if cursor.eat("=") { Some(cursor.bytes()?) } else { None },
        relocations: Vec::new(),
    };
    while cursor.eat(",") {
        let offset = cursor.number()?;
        cursor.expect(":")?;
        global.relocations.push(Relocation {
            offset,
            symbol: symbol(cursor, symbols)?,
            addend: cursor.number()?,
        });
    }
    Ok(global)
}

/// The bits of a literal: hexadecimal ones as they are, decimal ones as a number of type `ty`.
fn literal(token: &str, ty: Type, width: u32) -> Option<u128> {
    if let Some(digits) = token.strip_prefix("0x") {
        return u128::from_str_radix(digits, 16).ok().filter(|&bits| bits <= mask(width));
    }
    if ty.is_float() {
        let number = if width == 32 { token.parse::<f32>().ok()?.into() } else { token.parse().ok()? };
        return Some(float::from_f64(number, width));
    }
    let number: i128 = token.parse().ok()?;
    let bits = number as u128 & mask(width);
    (bits == number as u128 || sign_extend(bits, width) == number).then_some(bits)
}

struct BodyParser<'a, 't> {
    cursor: Cursor<'t>,
    builder: Builder<'a>,
    symbols: &'a Symbols,
    signatures: &'a [Signature],
    values: FxHashMap<&'t str, Value>,
    labels: FxHashMap<&'t str, Op>,
    slots: FxHashMap<&'t str, Slot>,
    offsets: Vec<(Op, usize)>,
}

fn look_up<'t, T: Copy>(cursor: &mut Cursor<'t>, sigil: &str, known: &FxHashMap<&'t str, T>) -> Parsed<T> {
    let start = *cursor;
    let name = cursor.name(sigil)?;
    known.get(name).copied().ok_or_else(|| start.error(format!("`{sigil}{name}` is not defined")))
}

fn definition<'t>(cursor: &mut Cursor<'t>) -> Parsed<(&'t str, Type)> {
    let name = cursor.name("%")?;
    cursor.expect(":")?;
    Ok((name, cursor.ty()?))
}

impl<'a, 't> BodyParser<'a, 't> {
    fn new(
        cursor: Cursor<'t>,
        function: &'a mut Function,
        symbols: &'a Symbols,
        signatures: &'a [Signature],
    ) -> Self {
        let (values, labels, slots, offsets) = Default::default();
        Self { cursor, builder: Builder::new(function), symbols, signatures, values, labels, slots, offsets }
    }

    /// From brace to brace, into the builder's region.
    fn region(&mut self, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            return Err(self.cursor.error(format!("regions nest more than {MAX_NESTING} deep")));
        }
        self.cursor.expect("{")?;
        self.cursor.skip_blank_lines();
        while !self.cursor.eat("}") {
            if self.cursor.eat("slot") {
                let name = self.cursor.name("$")?;
                let slot = self.builder.slot(self.cursor.required("size")?, self.cursor.required("align")?);
                self.slots.insert(name, slot);
            } else {
                self.op(depth)?;
            }
            if self.cursor.peek() != "}" {
                self.cursor.end_line()?;
            }
        }
        Ok(())
    }

    fn op(&mut self, depth: usize) -> Parsed<()> {
        let start = self.cursor;
        let mut results = Vec::new();
        while self.cursor.peek() == "%" {
            results.push(definition(&mut self.cursor)?);
            if !self.cursor.eat(",") {
                self.cursor.expect("=")?;
                break;
            }
        }
        let kind = self.kind()?;
        let mut flags = Flags::NONE;
        while let Some(flag) = self.cursor.eat_from(&Flags::NAMES) {
            flags = flags | flag;
        }
        let label = if self.cursor.peek() == "^" { Some(self.cursor.name("^")?) } else { None };
        let operands = self.operands()?;
        self.builder.position = self.cursor.position()?;
        let op = self.builder.op(kind, &operands, &[]);
        self.builder.function[op].flags = flags;
        self.offsets.push((op, start.offset));
        self.labels.extend(label.map(|label| (label, op)));
        if matches!(self.cursor.peek(), "(" | "{") {
            self.inner_region(op, depth + 1)?;
            if self.cursor.eat("else") {
                self.inner_region(op, depth + 1)?;
            }
        }
        for (name, ty) in results {
            self.values.insert(name, self.builder.function.add_result(op, ty));
        }
        Ok(())
    }

    fn inner_region(&mut self, op: Op, depth: usize) -> Parsed<()> {
        let region = self.builder.function.create_region(&[]);
        self.builder.function[op].regions.push(region);
        if self.cursor.peek() == "(" {
            for (name, ty) in self.cursor.list(PARENTHESES, definition)? {
                self.values.insert(name, self.builder.function.add_parameter(region, ty));
            }
        }
        let outer = std::mem::replace(&mut self.builder.region, region);
        self.region(depth)?;
        self.builder.region = outer;
        Ok(())
    }

    fn operands(&mut self) -> Parsed<Vec<Value>> {
        if matches!(self.cursor.peek(), "\n" | "" | "at" | "(" | "{" | "}") {
            return Ok(Vec::new());
        }
        let mut operands = vec![self.operand()?];
        while self.cursor.eat(",") {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Parsed<Value> {
        if self.cursor.peek() == "%" {
            return look_up(&mut self.cursor, "%", &self.values);
        }
        let start = self.cursor;
        let token = self.cursor.take();
        if !self.cursor.eat(":") {
            return Err(start.expected("a value, or a constant with its type"));
        }
        let ty = self.cursor.ty()?;
        let bits = literal(token, ty, ty.lane_bits(self.builder.function.pointer_bits));
        Ok(self
            .builder
            .constant(ty, bits.ok_or_else(|| start.expected(&format!("a constant of type {ty}")))?))
    }

    fn kind(&mut self) -> Parsed<OpKind> {
        if let Some(kind) = self.cursor.eat_from(&PLAIN) {
            return Ok(kind);
        }
        let start = self.cursor;
        let cursor = &mut self.cursor;
        Ok(match cursor.take() {
            "symbol" => OpKind::SymbolAddress(symbol(cursor, self.symbols)?),
            "slot_address" => OpKind::SlotAddress(look_up(cursor, "$", &self.slots)?),
            "shuffle" => OpKind::Shuffle(cursor.lanes()?),
            "reduce" => OpKind::Reduce(cursor.read("an operator", BinaryOp::named)?),
            "address" => OpKind::Address { offset: cursor.optional("offset", 0)? },
            "load" => OpKind::Load(cursor.access()?),
            "store" => OpKind::Store(cursor.access()?),
            name @ ("memcpy" | "memmove" | "memset") => {
                let Access { align, volatile, .. } = cursor.access()?;
                match name {
                    "memset" => OpKind::SetMemory { align, volatile },
                    _ => OpKind::CopyMemory { align, may_overlap: name == "memmove", volatile },
                }
            }
            "allocate" => OpKind::Allocate { align: cursor.required("align")? },
            "call" => OpKind::Call(Box::new(self.call()?)),
            "asm" => OpKind::Asm(Box::new(cursor.asm()?)),
            "loop" => OpKind::Loop(cursor.hints()?),
            "for" => OpKind::For(cursor.hints()?),
            "break" => OpKind::Break(look_up(cursor, "^", &self.labels)?),
            "continue" => OpKind::Continue(look_up(cursor, "^", &self.labels)?),
            name => (UnaryOp::named(name).map(OpKind::Unary))
                .or(BinaryOp::named(name).map(OpKind::Binary))
                .or(MathFunction::named(name).map(OpKind::Math))
                .or(Predicate::named(name).map(OpKind::Compare))
                .or(Conversion::named(name).map(OpKind::Convert))
                .ok_or_else(|| start.expected("an operation"))?,
        })
    }

    fn call(&mut self) -> Parsed<Call> {
        let start = self.cursor;
        let named =
            if self.cursor.peek() == "@" { Some(symbol(&mut self.cursor, self.symbols)?) } else { None };
        let callee = match named {
            Some(Symbol::Function(id)) => Some(id),
            Some(Symbol::Global(_)) => return Err(start.expected("a function")),
            None => None,
        };
        let signature = match callee {
            Some(id) if self.cursor.peek() != "(" => self.signatures[id.index()].clone(),
            _ => self.cursor.signature()?.0,
        };
        Ok(Call { callee, signature })
    }
}
