//! From the text of a meaning to terms.
//!
//! Unlike the simulator's reading, this keeps `lanes` whole: its index stands for all lanes at once. Whatever
//! no program could ask for gives `None`, as early as possible.

use fugato_machine::meaning::{Expression, Statement, plain_binary, plain_unary};
use fugato_machine::selection::{Variable, VariableKind};
use fugato_machine::{ClassId, Machine, Reg};

use super::Banks;
use crate::graph::{Graph, Id, Op, Relation, Shape, Sign};

const MOST_STEPS: u32 = 600;
/// The width of an immediate where nothing beside it gives one.
const IMMEDIATE_BITS: u32 = 64;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Number(i128),
    /// A number for each lane.
    Numbers(Vec<i128>),
    Immediate(u8),
    /// True in the lane that this immediate names.
    IsLane(u8),
    /// The same in every lane.
    Bits(Id),
    Lanes(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Destination {
    Operand(u8),
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    Write { to: Destination, class: ClassId, value: Id, guard: Option<Id> },
    Store(Id),
    Jump { target: Id, guard: Option<Id> },
}

pub(super) struct Lifter<'a, 'm> {
    pub machine: &'m Machine,
    pub graph: &'a mut Graph,
    pub banks: &'a Banks,
    pub variables: &'a [Variable<'m>],
    pub effects: Vec<Effect>,
    /// The register of flags that it reads by name.
    pub flags: Option<(Reg, ClassId)>,
    pub guard: Option<Id>,
    /// Inside `lanes`, how many there are.
    pub count: Option<u32>,
    pub locals: Vec<(&'a str, Value)>,
    pub steps: u32,
}

impl<'a, 'm: 'a> Lifter<'a, 'm> {
    /// Gives the value of the last statement, if it has one.
    pub fn block(&mut self, statements: &'a [Statement]) -> Option<Option<Value>> {
        let outer_locals = self.locals.len();
        let mut result = None;
        for statement in statements {
            result = None;
            match statement {
                Statement::Let(name, expression) => {
                    let value = self.value(expression)?;
                    self.locals.push((name, value));
                }
                Statement::Assign(name, expression) => self.assign(name, expression)?,
                Statement::If(condition, then, otherwise) => {
                    (otherwise.is_empty() && self.guard.is_none()).then_some(())?;
                    let condition = self.value(condition)?;
                    self.guard = Some(self.node(&condition, Shape::BIT)?);
                    self.block(then)?;
                    self.guard = None;
                }
                Statement::Value(Expression::Call(name, arguments)) => {
                    // Each argument takes a step. Without any, a function could call itself forever.
                    if arguments.is_empty() {
                        self.step()?;
                    }
                    result = self.call(name, arguments)?;
                }
                Statement::Value(expression) => result = Some(self.value(expression)?),
            }
        }
        self.locals.truncate(outer_locals);
        Some(result)
    }

    fn register(&self, name: &str) -> Option<(Destination, ClassId)> {
        match self.variables.iter().position(|variable| variable.name == name) {
            Some(at) => match self.variables[at].kind {
                VariableKind::Register(class) => Some((Destination::Operand(at as u8), class)),
                VariableKind::Immediate(_) => None,
            },
            None => {
                let (reg, class) = self.machine.registers.find(name)?;
                self.banks
                    .holds_conditions(self.machine, reg.file)
                    .then_some((Destination::Fixed(reg), class))
            }
        }
    }

    fn assign(&mut self, name: &str, expression: &'a Expression) -> Option<()> {
        let (to, class) = self.register(name).filter(|_| self.effects.is_empty())?;
        let value = self.value(expression)?;
        let value = self.node(&value, Shape::scalar(self.machine.registers.class(class).width()))?;
        self.effects.push(Effect::Write { to, class, value, guard: self.guard });
        Some(())
    }

    fn named(&mut self, name: &str) -> Option<Value> {
        if let Some((_, value)) = self.locals.iter().rfind(|(local, _)| *local == name) {
            return Some(value.clone());
        }
        let Some((source, class)) = self.register(name) else {
            let at = self.variables.iter().position(|variable| variable.name == name)?;
            return Some(Value::Immediate(at as u8));
        };
        let is_flags = self.banks.holds_conditions(self.machine, self.machine.registers.class(class).file);
        let op = match source {
            Destination::Operand(at) if is_flags => Op::Flags(Some(at)),
            Destination::Operand(at) => Op::Register(at),
            Destination::Fixed(reg) => {
                (self.flags.get_or_insert((reg, class)).0 == reg).then_some(Op::Flags(None))?
            }
        };
        Some(Value::Bits(self.graph.leaf(op, self.machine.registers.class(class).width())))
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(())
    }

    pub fn value(&mut self, expression: &'a Expression) -> Option<Value> {
        self.step()?;
        match expression {
            Expression::Number(number) => Some(Value::Number(*number)),
            Expression::Name(name) => self.named(name),
            Expression::Unary(sign, operand) => match (sign, self.value(operand)?) {
                (_, Value::Number(number)) => Some(Value::Number(plain_unary(*sign, number))),
                ('-', value) => self.operate(Op::Subtract, &[Value::Number(0), value]),
                (_, value) => self.operate(Op::Not, &[value]),
            },
            Expression::Binary(operator, sides) => {
                let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
                self.binary(operator, left, right)
            }
            Expression::Choice(parts) => match self.value(&parts[0])? {
                Value::Number(known) => self.value(&parts[if known != 0 { 1 } else { 2 }]),
                condition => {
                    let arms = [self.value(&parts[1])?, self.value(&parts[2])?];
                    self.select(&condition, &arms)
                }
            },
            Expression::Call(name, arguments) => self.call(name, arguments)?,
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Expression]) -> Option<Option<Value>> {
        let Some(function) = self.machine.plain_function(name) else {
            return self.primitive(name, arguments);
        };
        let values: Vec<Value> =
            arguments.iter().map(|argument| self.value(argument)).collect::<Option<_>>()?;
        let parameters = function.parameters.iter().map(String::as_str);
        let callers_locals = std::mem::replace(&mut self.locals, parameters.zip(values).collect());
        let result = self.block(&function.body);
        self.locals = callers_locals;
        result
    }

    fn binary(&mut self, operator: &str, left: Value, right: Value) -> Option<Value> {
        let plain = |left: i128, right: i128| plain_binary(operator, left, right).ok();
        let each = |count: usize, pair: &dyn Fn(usize) -> (i128, i128)| {
            (0..count).map(|at| plain(pair(at).0, pair(at).1)).collect::<Option<_>>().map(Value::Numbers)
        };
        match (&left, &right) {
            (&Value::Number(left), &Value::Number(right)) => return plain(left, right).map(Value::Number),
            (Value::Numbers(left), &Value::Number(right)) => {
                return each(left.len(), &|at| (left[at], right));
            }
            (&Value::Number(left), Value::Numbers(right)) => {
                return each(right.len(), &|at| (left, right[at]));
            }
            (Value::Numbers(left), Value::Numbers(right)) => {
                return each(left.len(), &|at| (left[at], right[at]));
            }
            (&Value::Immediate(at), Value::Numbers(lanes))
            | (Value::Numbers(lanes), &Value::Immediate(at)) => {
                return (operator == "==" && (0..).zip(lanes).all(|(at, &lane)| at == lane))
                    .then_some(Value::IsLane(at));
            }
            _ => {}
        }
        let op = match operator {
            "+" => Op::Add,
            "-" => Op::Subtract,
            "*" => Op::Multiply,
            "&" | "&&" => Op::And,
            "|" | "||" => Op::Or,
            "^" => Op::Xor,
            "==" => Op::Compare(Relation::EQ),
            "!=" => Op::Compare(Relation::NE),
            "<<" => return self.shift(Op::ShiftLeft, &left, &right),
            ">>" => return self.shift(Op::ShiftRight(Sign::Unsigned), &left, &right),
            _ => return None,
        };
        self.operate(op, &[left, right])
    }

    /// The width of one lane.
    pub fn width(&self, value: &Value) -> Option<u32> {
        match value {
            Value::Bits(id) => Some(self.graph.bits(*id)),
            Value::Lanes(id) => Some(self.graph.bits(*id) / self.count?),
            _ => None,
        }
    }

    /// The shape that values of one width take when they meet. They have lanes if they or the `others` do.
    pub fn common_shape(&self, values: &[Value], others: &[&Value]) -> Option<Shape> {
        let has_immediate = values.iter().any(|value| matches!(value, Value::Immediate(_)));
        let lane =
            values.iter().find_map(|value| self.width(value)).or(has_immediate.then_some(IMMEDIATE_BITS))?;
        let has_lanes =
            values.iter().chain(others.iter().copied()).any(|value| matches!(value, Value::Lanes(_)));
        Some(Shape::vector(lane, if has_lanes { self.count? } else { 1 }))
    }

    pub fn node(&mut self, value: &Value, shape: Shape) -> Option<Id> {
        let lane = match *value {
            Value::Number(number) => self.graph.constant(number as u128, shape.lane),
            Value::Immediate(at) => self.graph.leaf(Op::Immediate(at), shape.lane),
            Value::Bits(id) if self.graph.bits(id) == shape.lane => id,
            Value::Lanes(id) => return (self.graph.bits(id) == shape.bits).then_some(id),
            _ => return None,
        };
        Some(self.graph.make(Op::Splat, shape, &[lane]))
    }

    pub fn make(&mut self, op: Op, shape: Shape, arguments: &[Id]) -> Value {
        let id = self.graph.make(op, shape, arguments);
        if shape.is_vector() { Value::Lanes(id) } else { Value::Bits(id) }
    }

    /// Applies an operation whose arguments all have one width.
    pub fn operate(&mut self, op: Op, values: &[Value]) -> Option<Value> {
        let shape = self.common_shape(values, &[])?;
        let nodes: Vec<Id> = values.iter().map(|value| self.node(value, shape)).collect::<Option<_>>()?;
        Some(self.make(op, if matches!(op, Op::Compare(_)) { shape.with_lane(1) } else { shape }, &nodes))
    }

    pub fn shift(&mut self, op: Op, value: &Value, amount: &Value) -> Option<Value> {
        let shape = self.common_shape(std::slice::from_ref(value), &[amount])?;
        let amount = match amount {
            Value::Bits(id) => Value::Bits(self.amount(*id, shape.lane)?),
            other => other.clone(),
        };
        let arguments = [self.node(value, shape)?, self.node(&amount, shape)?];
        Some(self.make(op, shape, &arguments))
    }

    /// A shift's amount at the width of what is shifted. A masked register becomes its low bits.
    fn amount(&mut self, id: Id, bits: u32) -> Option<Id> {
        let (term, shape) = (self.graph[id], Shape::scalar(bits));
        match term.op {
            Op::Immediate(_) => Some(self.graph.leaf(term.op, bits)),
            Op::Constant(value) => Some(self.graph.constant(value, bits)),
            Op::Add | Op::Subtract | Op::ShiftLeft => {
                let arguments = [self.amount(term[0], bits)?, self.amount(term[1], bits)?];
                Some(self.graph.make(term.op, shape, &arguments))
            }
            Op::And => {
                let ones =
                    self.graph.value(term[1]).filter(|&ones| ones.wrapping_add(1).is_power_of_two())?;
                let low = self.graph.extract(term[0], 0, ones.count_ones());
                self.amount(low, bits)
            }
            Op::Extract(0) if matches!(self.graph[term[0]].op, Op::Immediate(_)) => {
                self.amount(term[0], bits)
            }
            _ => (term.shape.bits <= bits).then(|| self.graph.resize(id, Sign::Unsigned, shape)),
        }
    }

    fn select(&mut self, condition: &Value, arms: &[Value; 2]) -> Option<Value> {
        let shape = self.common_shape(arms, &[condition])?;
        if let Value::IsLane(at) = *condition {
            let (value, vector) =
                (self.node(&arms[0], Shape::scalar(shape.lane))?, self.node(&arms[1], shape)?);
            let index = self.graph.leaf(Op::Immediate(at), u8::BITS);
            return Some(self.make(Op::Insert, shape, &[vector, value, index]));
        }
        let condition = self.node(condition, shape.with_lane(1))?;
        let arguments = [condition, self.node(&arms[0], shape)?, self.node(&arms[1], shape)?];
        Some(self.make(Op::Select, shape, &arguments))
    }
}
