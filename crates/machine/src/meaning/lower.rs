//! From the meaning language to the graph: names, widths, statements and operators.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::parse::{self, Expression, Statement};
use super::{Location, Meaning, Node, NodeId, Operator, PIECE_BITS, Port, Write, constant};
use crate::mistake::{Blame, Blames};
use crate::{ClassId, Machine, OperandKind, OperandSpec};

const MOST_CALL_DEPTH: u32 = 40;
const MOST_STEPS: u32 = 2_000_000;
/// The width of an immediate where nothing beside it gives one.
const IMMEDIATE_BITS: u32 = 64;

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<String>,
    pub body: Vec<Statement>,
}

/// A description's own functions. They have no types: each call is expanded in place.
#[derive(Debug)]
pub(crate) struct Functions(FxHashMap<String, Function>);

impl Functions {
    /// `section` is the table of the description that holds them.
    pub fn new(section: &str, definitions: &BTreeMap<String, String>, blames: &mut Blames) -> Self {
        let mut functions = Self(FxHashMap::default());
        for (head, body) in definitions {
            if let Err(mistake) = functions.define(head, body) {
                blames.push(Blame::new(&[section, head], format!("function `{head}`: {mistake}")));
                blames.lost.extend(head.split('(').next().map(str::to_owned));
            }
        }
        functions
    }

    fn define(&mut self, head: &str, body: &str) -> Result<(), String> {
        const BAD_HEAD: &str = "its key must look like `name(a, b)`";
        let Ok(Expression::Call(name, parameters)) = Expression::parse(head) else {
            return Err(BAD_HEAD.into());
        };
        let parameters = parameters.iter().map(|parameter| parameter.as_name().map(str::to_owned));
        let parameters = parameters.collect::<Option<_>>().ok_or(BAD_HEAD)?;
        let function = Function { parameters, body: parse::statements(body)? };
        self.0.insert(name, function).map_or(Ok(()), |_| Err("it is defined twice".into()))
    }

    pub fn get(&self, name: &str) -> Option<&Function> {
        self.0.get(name)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    /// Takes the width of whatever it meets.
    Number(i128),
    /// An immediate operand, which does so too.
    Immediate(usize),
    /// Pieces from the lowest bits up.
    Bits(Vec<NodeId>),
}

impl From<NodeId> for Value {
    fn from(node: NodeId) -> Self {
        Self::Bits(vec![node])
    }
}

pub(super) struct Lowering<'a> {
    pub machine: &'a Machine,
    pub graph: Builder,
    /// The condition under which the current statement runs.
    pub guard: Option<NodeId>,
    pub locals: Vec<(String, Value)>,
    operands: &'a [OperandSpec],
    depth: u32,
    steps: u32,
}

impl Meaning {
    pub(crate) fn compile(text: &str, operands: &[OperandSpec], machine: &Machine) -> Result<Self, String> {
        let graph = Builder::default();
        let mut lowering =
            Lowering { machine, graph, guard: None, locals: Vec::new(), operands, depth: 0, steps: 0 };
        match lowering.block(&parse::statements(text)?)? {
            Some(_) => Err("its last value is not assigned to anything".into()),
            None => Ok(lowering.graph.finish()),
        }
    }
}

impl Lowering<'_> {
    /// Gives the value of the last statement, if it has one.
    fn block(&mut self, statements: &[Statement]) -> Result<Option<Value>, String> {
        let outer_locals = self.locals.len();
        let mut result = None;
        for statement in statements {
            result = None;
            match statement {
                Statement::Let(name, expression) => {
                    let value = self.value(expression)?;
                    self.locals.push((name.clone(), value));
                }
                Statement::Assign(name, expression) => {
                    let value = self.value(expression)?;
                    self.assign(name, &value)?;
                }
                Statement::If(condition, then, otherwise) => self.conditional(condition, then, otherwise)?,
                Statement::Value(Expression::Call(name, arguments)) => result = self.call(name, arguments)?,
                Statement::Value(expression) => result = Some(self.value(expression)?),
            }
        }
        self.locals.truncate(outer_locals);
        Ok(result)
    }

    fn conditional(
        &mut self,
        condition: &Expression,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Result<(), String> {
        let condition = self.value(condition)?;
        let holds = self.condition(&condition)?;
        let fails = self.graph.apply(Operator::Not, &[holds], 1);
        let outer = self.guard;
        for (condition, statements) in [(holds, then), (fails, otherwise)] {
            self.guard = match (self.graph.constant_value(condition), outer) {
                (Some(0), _) => continue,
                (Some(_), _) => outer,
                (None, None) => Some(condition),
                (None, Some(outer)) => Some(self.graph.apply(Operator::And, &[outer, condition], 1)),
            };
            self.block(statements)?;
        }
        self.guard = outer;
        Ok(())
    }

    fn register(&self, name: &str) -> Result<(Location, ClassId), String> {
        match self.operands.iter().position(|spec| spec.name == name).map(|at| (at, &self.operands[at].kind))
        {
            Some((at, OperandKind::Register(class))) => Ok((Location::Operand(at), *class)),
            Some(_) => Err(format!("`{name}` is not a register")),
            None => {
                let (reg, class) =
                    self.machine.registers.find(name).ok_or_else(|| format!("nothing is named `{name}`"))?;
                Ok((Location::Fixed(reg), class))
            }
        }
    }

    fn assign(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let (location, class) = self.register(name)?;
        let class = self.machine.registers.class(class);
        let pieces = self.pieces(value, class.width()).map_err(|mistake| format!("`{name}`: {mistake}"))?;
        let pieces = self.graph.regroup(&pieces, class.bits.min(PIECE_BITS));
        for (member, unit) in (0..).zip(pieces.chunks(class.bits.div_ceil(PIECE_BITS) as usize)) {
            let port = Port { name: name.to_owned(), location, member };
            if self.graph.meaning.writes.iter().any(|write| write.port == port) {
                return Err(format!("`{name}` is assigned twice"));
            }
            self.graph.meaning.writes.push(Write {
                port,
                value: unit[0],
                upper: unit[1..].to_vec(),
                guard: self.guard,
            });
        }
        Ok(())
    }

    fn named(&mut self, name: &str) -> Result<Value, String> {
        if let Some((_, value)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return Ok(value.clone());
        }
        let is_immediate =
            |spec: &OperandSpec| spec.name == name && matches!(spec.kind, OperandKind::Immediate(_));
        if let Some(at) = self.operands.iter().position(is_immediate) {
            return Ok(Value::Immediate(at));
        }
        let (location, class) = self.register(name)?;
        let class = self.machine.registers.class(class);
        let read = |member| {
            let port = Port { name: name.to_owned(), location, member };
            let reads = &mut self.graph.meaning.reads;
            let at = reads.iter().position(|known| *known == port).unwrap_or(reads.len());
            if at == reads.len() {
                reads.push(port);
            }
            let piece = |number| self.graph.add(Node::Piece { port: at, number }, PIECE_BITS);
            match class.bits {
                ..=PIECE_BITS => vec![self.graph.add(Node::Read(at), class.bits)],
                _ => (0..class.bits / PIECE_BITS).map(piece).collect(),
            }
        };
        Ok(Value::Bits((0..class.tuple).flat_map(read).collect()))
    }

    pub fn value(&mut self, expression: &Expression) -> Result<Value, String> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(format!("it takes more than {MOST_STEPS} steps to expand"));
        }
        match expression {
            Expression::Number(number) => Ok(Value::Number(*number)),
            Expression::Name(name) => self.named(name),
            Expression::Unary(sign, operand) => match (sign, self.value(operand)?) {
                (_, Value::Number(number)) => Ok(Value::Number(constant::unary(*sign, number))),
                ('-', value) => self.operate(Operator::Subtract, &[Value::Number(0), value]),
                ('!', value) => {
                    let condition = self.condition(&value)?;
                    self.operate(Operator::Not, &[condition.into()])
                }
                (_, value) => self.operate(Operator::Not, &[value]),
            },
            Expression::Binary(operator, sides) => {
                let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
                self.binary(operator, left, right).map_err(|mistake| format!("`{operator}`: {mistake}"))
            }
            Expression::Choice(parts) => match self.value(&parts[0])? {
                Value::Number(known) => self.value(&parts[if known != 0 { 1 } else { 2 }]),
                condition => {
                    let (condition, then, otherwise) =
                        (self.condition(&condition)?, self.value(&parts[1])?, self.value(&parts[2])?);
                    self.select(condition, then, otherwise)
                }
            },
            Expression::Call(name, arguments) => {
                self.call(name, arguments)?.ok_or_else(|| format!("`{name}` has no value"))
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Result<Option<Value>, String> {
        let in_call = |mistake: String| format!("{name}: {mistake}");
        let Some(function) = self.machine.functions.0.get(name) else {
            return self.primitive(name, arguments).map_err(in_call);
        };
        if arguments.len() != function.parameters.len() {
            return Err(in_call(format!("it takes {} arguments", function.parameters.len())));
        }
        if self.depth == MOST_CALL_DEPTH {
            return Err(format!("calls nest deeper than {MOST_CALL_DEPTH}"));
        }
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
        let callers_locals =
            std::mem::replace(&mut self.locals, function.parameters.iter().cloned().zip(values).collect());
        self.depth += 1;
        let result = self.block(&function.body).map_err(in_call);
        self.depth -= 1;
        self.locals = callers_locals;
        result
    }

    fn binary(&mut self, operator: &str, left: Value, right: Value) -> Result<Value, String> {
        if let (Value::Number(left), Value::Number(right)) = (&left, &right) {
            return constant::binary(operator, *left, *right).map(Value::Number);
        }
        let primitive = match operator {
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "&" => Operator::And,
            "|" => Operator::Or,
            "^" => Operator::Xor,
            "==" => Operator::Equal,
            "<<" => return self.shift(Operator::ShiftLeft, &left, &right),
            ">>" => return self.shift(Operator::ShiftRight, &left, &right),
            "!=" => {
                let equal = self.operate(Operator::Equal, &[left, right])?;
                return self.operate(Operator::Not, &[equal]);
            }
            "&&" | "||" => {
                let sides = [self.condition(&left)?.into(), self.condition(&right)?.into()];
                return self.operate(if operator == "&&" { Operator::And } else { Operator::Or }, &sides);
            }
            _ => return Err("it is only for plain numbers; use a signed or an unsigned function".into()),
        };
        self.operate(primitive, &[left, right])
    }

    /// Applies an operator whose arguments all have one width.
    pub fn operate(&mut self, operator: Operator, values: &[Value]) -> Result<Value, String> {
        use Operator::{Equal, FloatEqual, FloatLess, LessSigned, LessUnsigned};
        let width = self.common_width(values)?;
        let nodes = values.iter().map(|value| self.node(value, width)).collect::<Result<Vec<_>, _>>()?;
        let compares = matches!(operator, Equal | LessSigned | LessUnsigned | FloatEqual | FloatLess);
        Ok(self.graph.apply(operator, &nodes, if compares { 1 } else { width }).into())
    }

    pub fn shift(&mut self, operator: Operator, value: &Value, amount: &Value) -> Result<Value, String> {
        let (value, amount) =
            (self.own_node(value)?, self.node(amount, self.width(amount).unwrap_or(IMMEDIATE_BITS))?);
        Ok(self.graph.apply(operator, &[value, amount], self.graph.width(value)).into())
    }

    pub fn select(&mut self, condition: NodeId, then: Value, otherwise: Value) -> Result<Value, String> {
        let values = [then, otherwise];
        let width = self.common_width(&values)?;
        let (then, otherwise) = (self.pieces(&values[0], width)?, self.pieces(&values[1], width)?);
        let pairs =
            self.graph.regroup(&then, PIECE_BITS).into_iter().zip(self.graph.regroup(&otherwise, PIECE_BITS));
        let choose = |(then, otherwise)| {
            self.graph.apply(Operator::Select, &[condition, then, otherwise], self.graph.width(then))
        };
        Ok(Value::Bits(pairs.map(choose).collect()))
    }

    pub fn width(&self, value: &Value) -> Option<u32> {
        if let Value::Bits(pieces) = value { Some(self.graph.total_width(pieces)) } else { None }
    }

    pub fn common_width(&self, values: &[Value]) -> Result<u32, String> {
        let has_immediate = values.iter().any(|value| matches!(value, Value::Immediate(_)));
        let width =
            values.iter().find_map(|value| self.width(value)).or(has_immediate.then_some(IMMEDIATE_BITS));
        width.ok_or_else(|| "a plain number has no width here; give it one with `zext`".into())
    }

    /// The value as exactly `width` bits.
    pub fn pieces(&mut self, value: &Value, width: u32) -> Result<Vec<NodeId>, String> {
        match value {
            Value::Bits(pieces) if self.graph.total_width(pieces) == width => Ok(pieces.clone()),
            Value::Bits(pieces) => {
                Err(format!("expected {width} bits, found {}", self.graph.total_width(pieces)))
            }
            _ if width > PIECE_BITS => Err(format!("a number cannot be wider than {PIECE_BITS} bits")),
            Value::Number(number) => Ok(vec![self.graph.constant(*number as u128, width)]),
            Value::Immediate(operand) => Ok(vec![self.graph.add(Node::Immediate(*operand), width)]),
        }
    }

    pub fn node(&mut self, value: &Value, width: u32) -> Result<NodeId, String> {
        if width > PIECE_BITS {
            return Err(format!("arithmetic is limited to {PIECE_BITS} bits; work lane by lane"));
        }
        let pieces = self.pieces(value, width)?;
        Ok(self.graph.join(&pieces))
    }

    /// The value at the width that it has by itself.
    pub fn own_pieces(&mut self, value: &Value) -> Result<Vec<NodeId>, String> {
        self.pieces(value, self.common_width(std::slice::from_ref(value))?)
    }

    pub fn own_node(&mut self, value: &Value) -> Result<NodeId, String> {
        self.node(value, self.common_width(std::slice::from_ref(value))?)
    }

    fn condition(&mut self, value: &Value) -> Result<NodeId, String> {
        match value {
            Value::Number(number) => Ok(self.graph.constant((*number != 0).into(), 1)),
            _ => self.node(value, 1).map_err(|mistake| format!("a condition: {mistake}")),
        }
    }
}
