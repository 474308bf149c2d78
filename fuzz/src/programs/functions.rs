//! A program's functions and globals, and the features that it uses.

use fastrand::Rng;
use fugato_ir::flow::{Block, Flow, Variable};
use fugato_ir::{
    Aggregate, Function, FunctionId, Global, GlobalId, Inlining, Linkage, Module, OpKind, Parameter, Passing,
    Signature, Type, Value,
};

use super::{Cut, ENTRY, Recipe};

/// The size of a local array or a global.
pub(super) const OBJECT_BYTES: u64 = 128;

/// Each program uses only some features, so that each is often seen without the others in the way.
pub(super) struct Features {
    /// The types of variables, parameters and accesses.
    pub types: Vec<Type>,
    pub has_jumps: bool,
    pub has_objects: bool,
    pub has_rare_operations: bool,
    pub variables: usize,
    pub nesting: u32,
}

pub(super) fn choose<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

impl Features {
    fn new(rng: &mut Rng) -> Self {
        let mut lanes = vec![choose(rng, &[Type::I32, Type::I32, Type::I64])];
        let chances = [
            (Type::I8, 3),
            (Type::I16, 3),
            (Type::I32, 2),
            (Type::I64, 3),
            (Type::F32, 3),
            (Type::F64, 5),
            (Type::F16, 12),
        ];
        lanes.extend(chances.into_iter().filter(|&(_, chance)| rng.u32(..chance) == 0).map(|(ty, _)| ty));
        let mut types = lanes.clone();
        for _ in 0..choose(rng, &[0, 0, 0, 0, 1, 2]) {
            let lane = choose(rng, &lanes);
            let most = 256 / lane.lane_bits(0);
            types.push(lane.with_lanes(choose(rng, &[2, 2, 3, 4, 4, 4, 8, 8, 16]).min(most)));
        }
        let odd = [(Type::BOOL, 6), (Type::I128, 10), (Type::int(rng.u32(2..128)), 10)];
        types.extend(odd.into_iter().filter(|&(_, chance)| rng.u32(..chance) == 0).map(|(ty, _)| ty));
        Self {
            types,
            has_jumps: rng.u32(..3) == 0,
            has_objects: rng.u32(..3) == 0,
            has_rare_operations: rng.bool(),
            variables: if rng.u32(..8) == 0 { rng.usize(20..48) } else { rng.usize(1..8) },
            nesting: choose(rng, &[1, 1, 2, 2, 3]),
        }
    }
}

/// What the functions of one program share.
pub(super) struct Program<'r> {
    recipe: &'r Recipe,
    /// The names of the statements and expressions so far.
    nodes: Vec<u64>,
    pub features: Features,
    pub module: Module,
    pub helpers: Vec<FunctionId>,
    /// A constant one, then one that is written.
    pub globals: Vec<GlobalId>,
}

/// Writes one function.
pub(super) struct Writer<'w, 'r> {
    pub program: &'w mut Program<'r>,
    pub flow: Flow<'w>,
    pub rng: Rng,
    pub variables: Vec<(Variable, Type)>,
    /// A small number that is not negative, as an `i32`.
    pub count: Value,
    /// Each points at the middle of a large buffer.
    pub buffers: Vec<Value>,
    /// Pointers to [`OBJECT_BYTES`] that may be written.
    pub objects: Vec<Value>,
    /// The counters of the enclosing loops, which are small and not negative.
    pub counters: Vec<Value>,
    /// Pointers into buffers that the innermost loop steps.
    pub walkers: Vec<Value>,
    /// Where `continue` and `break` go, for each enclosing loop.
    pub exits: Vec<[Block; 2]>,
    /// At most how often the current place runs in one call.
    pub frequency: u32,
    /// Whether the current place is in a regular nest.
    pub is_regular: bool,
}

/// The module, and the names of its statements and expressions, each before those within it.
pub(super) fn generate(recipe: &Recipe) -> (Module, Vec<u64>) {
    let rng = &mut Rng::with_seed(recipe.seed);
    let mut program = Program {
        recipe,
        nodes: Vec::new(),
        features: Features::new(rng),
        module: Module::new(recipe.pointer_bits),
        helpers: Vec::new(),
        globals: Vec::new(),
    };
    for (name, constant) in
        [("table", true), ("state", false)].into_iter().filter(|_| program.features.has_objects)
    {
        let contents = Some((0..OBJECT_BYTES).map(|_| rng.u8(..)).collect());
        let global = Global {
            name: name.into(),
            linkage: Linkage::Internal,
            size: OBJECT_BYTES,
            align: 8,
            constant,
            contents,
            relocations: Vec::new(),
        };
        program.globals.push(program.module.globals.push(global));
    }
    for number in 0..choose(rng, &[0, 0, 0, 1, 2]) {
        let helper = program.helper(format!("helper{number}"), rng);
        let id = program.define(helper, rng.fork());
        program.helpers.push(id);
    }
    let entry = program.entry(rng);
    program.define(entry, rng.fork());
    (program.module, program.nodes)
}

fn parameter(ty: Type, rng: &mut Rng) -> Parameter {
    let is_narrow = [Type::I8, Type::I16].contains(&ty);
    let passing = if is_narrow {
        choose(rng, &[Passing::Plain, Passing::SignExtend, Passing::ZeroExtend])
    } else {
        Passing::Plain
    };
    Parameter { passing, ..Parameter::new(ty) }
}

/// Sometimes enough to need the stack.
fn parameter_count(rng: &mut Rng) -> usize {
    if rng.u32(..4) == 0 { rng.usize(6..20) } else { rng.usize(..4) }
}

impl Program<'_> {
    fn entry(&self, rng: &mut Rng) -> Function {
        let buffer = Parameter { restrict: rng.bool(), ..Parameter::new(Type::POINTER) };
        let mut signature = Signature::new(&[Type::I32], &[Type::I64]);
        signature.parameters.extend(vec![buffer; 3]);
        let mut scalars = self.features.types.clone();
        scalars.retain(|ty| !ty.is_vector() && [8, 16, 32, 64].contains(&ty.lane_bits(0)));
        signature.parameters.extend((0..parameter_count(rng)).map(|_| parameter(choose(rng, &scalars), rng)));
        Function::new(ENTRY, signature, self.module.pointer_bits)
    }

    fn helper(&self, name: String, rng: &mut Rng) -> Function {
        let mut signature = Signature::new(&[Type::I32, Type::POINTER], &[]);
        signature
            .parameters
            .extend((0..parameter_count(rng)).map(|_| parameter(choose(rng, &self.features.types), rng)));
        if self.features.has_objects && rng.bool() {
            let member = choose(rng, &[Type::I8, Type::I32, Type::I64, Type::F32, Type::F64]);
            let (step, count) = (member.bytes(0), rng.u64(1..8));
            let members = (0..count).map(|number| (number * step, member)).collect();
            let passing = Passing::Aggregate(Aggregate {
                size: count * step,
                align: step as u32,
                members,
                in_memory: false,
            });
            signature.parameters.insert(
                rng.usize(2..=signature.parameters.len()),
                Parameter { passing, ..Parameter::new(Type::POINTER) },
            );
        }
        signature.results.extend(
            (0..choose(rng, &[0, 1, 1, 1, 2])).map(|_| parameter(choose(rng, &self.features.types), rng)),
        );
        Function {
            linkage: Linkage::Internal,
            inlining: choose(rng, &[Inlining::Auto, Inlining::Always, Inlining::Never, Inlining::Never]),
            ..Function::new(name, signature, self.module.pointer_bits)
        }
    }

    fn define(&mut self, mut function: Function, rng: Rng) -> FunctionId {
        let is_entry = function.name == ENTRY;
        let flow = Flow::new(&mut function);
        let arguments = flow.arguments();
        let (buffers, others) = arguments[1..].split_at(if is_entry { 3 } else { 1 });
        let mut writer = Writer {
            program: self,
            flow,
            rng,
            variables: Vec::new(),
            count: arguments[0],
            buffers: buffers.to_vec(),
            objects: Vec::new(),
            counters: Vec::new(),
            walkers: Vec::new(),
            exits: Vec::new(),
            frequency: if is_entry { 1 } else { 100 },
            is_regular: false,
        };
        writer.body(others, is_entry);
        writer.flow.finish().expect("definitions dominate their uses");
        self.module.functions.push(function)
    }
}

impl Writer<'_, '_> {
    /// Runs `write` as a statement or an expression that the shrinker can cut.
    pub fn node<T>(&mut self, write: impl FnOnce(&mut Self, Option<Cut>) -> T) -> T {
        let name = self.rng.u64(..);
        self.program.nodes.push(name);
        let outer = std::mem::replace(&mut self.rng, Rng::with_seed(name));
        let result = write(self, self.program.recipe.cuts.get(&name).copied());
        self.rng = outer;
        result
    }

    /// A statement that has no simpler form.
    pub fn optional(&mut self, write: impl FnOnce(&mut Self)) {
        self.node(|writer, cut| cut.is_none().then(|| write(writer)));
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choose(&mut self.rng, choices)
    }

    pub fn any_type(&mut self) -> Type {
        choose(&mut self.rng, &self.program.features.types)
    }

    fn add_variable(&mut self, value: Value) {
        let ty = self.flow.ty(value);
        let variable = self.flow.variable(ty);
        self.flow.set(variable, value);
        self.variables.push((variable, ty));
    }

    fn body(&mut self, arguments: &[Value], is_entry: bool) {
        self.add_variable(self.count);
        let parameters = self.flow.function.signature.parameters.clone();
        for (&argument, parameter) in arguments.iter().zip(&parameters[parameters.len() - arguments.len()..])
        {
            let value = match &parameter.passing {
                Passing::Aggregate(aggregate) => self.member_of(argument, aggregate),
                _ => argument,
            };
            self.add_variable(value);
        }
        if self.program.features.has_objects {
            self.add_objects();
        }
        for _ in 0..if is_entry { self.program.features.variables } else { 2 } {
            let ty = self.any_type();
            let value = self.node(|writer, cut| {
                if cut.is_some() || writer.one_in(4) { writer.constant(ty) } else { writer.load(ty) }
            });
            self.add_variable(value);
        }
        let nesting = if is_entry { self.program.features.nesting } else { 1 };
        if is_entry && self.program.recipe.is_regular() {
            self.optional(|writer| writer.regular_nest(nesting));
        } else {
            self.statements(nesting);
            self.node(|writer, cut| writer.counted_loop(nesting, cut));
            self.statements(0);
        }
        self.reveal_variables(is_entry);
        self.leave();
    }

    /// Stores variables far from where anything else is accessed. A helper stores only some.
    fn reveal_variables(&mut self, all: bool) {
        for (number, (variable, _)) in self.variables.clone().into_iter().enumerate() {
            if all || self.rng.bool() {
                self.optional(|writer| {
                    let (value, buffer) = (writer.flow.get(variable), writer.buffers[0]);
                    let address = writer.flow.address(
                        buffer,
                        &[],
                        5000 + 32 * number as i64 + if all { 0 } else { 2048 },
                    );
                    writer.store_at(address, value, 8);
                });
            }
        }
    }

    pub fn leave(&mut self) {
        let types: Vec<Type> = self.flow.function.signature.results.iter().map(|result| result.ty).collect();
        let values: Vec<Value> = types.into_iter().map(|ty| self.expression(ty, 1)).collect();
        self.flow.ret(&values);
    }

    pub fn call(&mut self) {
        let Some(&callee) = self.program.helpers.get(self.rng.usize(..2)) else { return };
        let signature = self.program.module.functions[callee].signature.clone();
        let mut operands = vec![self.count, choose(&mut self.rng, &self.buffers)];
        for parameter in &signature.parameters[2..] {
            operands.push(if parameter.ty.is_pointer() {
                choose(&mut self.rng, &self.buffers)
            } else {
                self.expression(parameter.ty, 1)
            });
        }
        let mut call = fugato_ir::Call { callee: Some(callee), signature };
        if self.one_in(5) {
            call.callee = None;
            operands.push(self.flow.value(
                OpKind::SymbolAddress(fugato_ir::Symbol::Function(callee)),
                Default::default(),
                &[],
                Type::POINTER,
            ));
        }
        for result in self.flow.call(call, &operands) {
            let (variable, ty) = choose(&mut self.rng, &self.variables);
            let value = self.converted(result, ty);
            self.flow.set(variable, value);
        }
    }
}
