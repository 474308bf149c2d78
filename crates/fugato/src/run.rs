//! Calls one function of an assembly file in the simulator.

use fugato_asm::{Source, SourceError};
use fugato_base::{Diagnostic, no_such_name};
use fugato_sim::{FaultKind, Issue, Kind, Profile, Program, Simulator, Value};

const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Scalar(Value),
    /// So many bytes into one of the call's buffers.
    Pointer {
        buffer: usize,
        offset: i64,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Invocation<'a> {
    pub function: &'a str,
    pub arguments: Vec<Argument>,
    /// Each with the name that a fault calls it by.
    pub buffers: Vec<(String, Vec<u8>)>,
    pub result: Option<Kind>,
    /// The most instructions or bundles to run. By default there is no limit.
    pub max_steps: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub profile: Profile,
    pub result: Option<Value>,
    /// As the call leaves them.
    pub buffers: Vec<Vec<u8>>,
}

/// What a run tells as it goes.
pub enum Happening {
    Issue(Issue),
    /// On a core without interlocks, a register was read before its result had arrived.
    StaleRead(SourceError),
}

/// Simulates a call, and counts its modelled cycles.
///
/// ```
/// use fugato::sim::{Kind, Value};
/// use fugato::{Argument, Invocation, Machine, Source, SourceFile};
///
/// let machine = Machine::builtin("cortex-a55").unwrap();
/// let file = SourceFile { name: "put.s".into(), text: "put:\n strb w1, [x0]\n ret\n".into() };
/// let source = Source::expand(file, &machine, &|_| Err("no includes".into())).unwrap();
/// let seven = Argument::Scalar(Value { kind: Kind::Signed(32), pattern: 7 });
/// let call = Invocation {
///     function: "put",
///     arguments: vec![Argument::Pointer { buffer: 0, offset: 1 }, seven],
///     buffers: vec![("bytes".into(), vec![0; 3])],
///     ..Invocation::default()
/// };
/// assert_eq!(fugato::run(&source, call, |_| {}).unwrap().buffers, [[0, 7, 0]]);
/// ```
///
/// # Errors
/// If the file is malformed or lacks the function, or the code faults.
pub fn run(
    source: &Source,
    call: Invocation,
    mut observe: impl FnMut(Happening),
) -> Result<Ran, SourceError> {
    let refuse = |message: String| source.locate(Diagnostic::new(message));
    let module = source.parse()?;
    let program = Program::link(&module).map_err(|mistake| source.locate(mistake))?;
    let names = module.functions.iter().map(|function| &*function.name);
    let missing = || refuse(format!("this file has {}", no_such_name("function", call.function, names)));
    let entry = program.entry(call.function).ok_or_else(missing)?;

    let mut simulator = Simulator::with_stack(&program, STACK_BYTES);
    let place =
        |(name, bytes): (String, Vec<u8>)| simulator.state.memory.allocate(&format!("`{name}`"), bytes);
    let addresses = call.buffers.into_iter().map(place).collect::<Option<Vec<u64>>>();
    let addresses =
        addresses.ok_or_else(|| refuse("the buffers do not fit in the simulator's memory".into()))?;
    let arguments =
        call.arguments.iter().map(|argument| argument.value(&addresses, Kind::pointer(source.machine)));
    let arguments =
        arguments.collect::<Option<Vec<_>>>().ok_or_else(|| refuse("a pointer is into no buffer".into()))?;
    simulator.state.pass_arguments(&arguments).map_err(|fault| refuse(fault.to_string()))?;

    let profile = simulator
        .run_traced(entry, call.max_steps.unwrap_or(u64::MAX), |issue| observe(Happening::Issue(issue)));
    simulator.stale_reads.iter().for_each(|read| observe(Happening::StaleRead(source.locate(read.clone()))));
    let profile = profile.map_err(|fault| {
        let hint =
            if matches!(fault.kind, FaultKind::StepLimit(_)) { "; --max-steps allows more" } else { "" };
        source.locate(Diagnostic::at(fault.span, format!("{}{hint}", fault.kind)))
    })?;

    let state = &simulator.state;
    let read_result =
        |kind| state.result(kind).ok_or_else(|| refuse("the core has no register for that result".into()));
    let contents = |&address: &u64| {
        let region = state.memory.regions().iter().find(|region| region.start == address);
        region.map(|region| region.bytes.clone()).unwrap_or_default()
    };
    Ok(Ran {
        profile,
        result: call.result.map(read_result).transpose()?,
        buffers: addresses.iter().map(contents).collect(),
    })
}

impl Argument {
    /// With the buffers at those addresses. None if it points into one that is not there.
    pub fn value(self, addresses: &[u64], pointer: Kind) -> Option<Value> {
        match self {
            Self::Scalar(value) => Some(value),
            Self::Pointer { buffer, offset } => {
                Some(Value { kind: pointer, pattern: addresses.get(buffer)?.wrapping_add_signed(offset) })
            }
        }
    }
}
