//! A graph that `Flow` has restructured runs as the graph itself does, and has the shape that passes expect.

use fugato_ir::flow::{Block, Case, Flow, FlowError};
use fugato_ir::{
    BinaryOp, Datum, Flags, Function, Interpreter, Module, OpKind, Predicate, Signature, Type, Value, verify,
};

const VARIABLES: usize = 4;
const FUEL: u32 = 60;

/// A block that sets `target = source * 33 + other + its number`, and goes where the result says.
struct Node {
    target: usize,
    source: usize,
    other: usize,
    /// Empty for a return.
    successors: Vec<usize>,
}

/// `back_edges` of every 8 edges may go backwards. More of them make more irreducible cycles.
fn random_graph(rng: &mut fastrand::Rng, size: usize, back_edges: u32) -> Vec<Node> {
    let mut node = |number: usize| {
        let count =
            if number + 1 == size { 0 } else { [0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 6][rng.usize(..12)] };
        let mut edge = |_| {
            if rng.u32(..8) < back_edges {
                rng.usize(..=number)
            } else {
                rng.usize(number + 1..size.min(number + 6))
            }
        };
        let successors = (0..count).map(&mut edge).collect();
        Node {
            target: rng.usize(..VARIABLES),
            source: rng.usize(..VARIABLES),
            other: rng.usize(..VARIABLES),
            successors,
        }
    };
    (0..size).map(&mut node).collect()
}

fn walk(graph: &[Node], argument: u32) -> u32 {
    let (mut variables, mut at) = ([argument; VARIABLES], 0);
    for fuel in (0..FUEL).rev() {
        let node = &graph[at];
        let value = variables[node.source]
            .wrapping_mul(33)
            .wrapping_add(variables[node.other])
            .wrapping_add(at as u32);
        variables[node.target] = value;
        if node.successors.is_empty() {
            return value;
        } else if fuel > 0 {
            at = node.successors[(value >> 3) as usize % node.successors.len()];
        }
    }
    variables[0]
}

fn with_number(flow: &mut Flow, op: BinaryOp, left: Value, number: usize) -> Value {
    let right = flow.int(Type::I32, number as i128);
    flow.binary(op, Flags::NONE, left, right)
}

fn is_equal(flow: &mut Flow, left: Value, number: usize) -> Value {
    let right = flow.int(Type::I32, number as i128);
    flow.compare(Predicate::Eq, left, right)
}

fn write_graph(flow: &mut Flow, graph: &[Node]) {
    let blocks: Vec<Block> = graph.iter().map(|_| flow.create_block()).collect();
    let (variables, fuel, exhausted) =
        ([(); VARIABLES].map(|()| flow.variable(Type::I32)), flow.variable(Type::I32), flow.create_block());
    let (argument, full) = (flow.arguments()[0], flow.int(Type::I32, FUEL.into()));
    variables.iter().for_each(|&variable| flow.set(variable, argument));
    flow.set(fuel, full);
    flow.jump(blocks[0]);
    for (number, node) in graph.iter().enumerate() {
        flow.switch_to(blocks[number]);
        let [source, other, left] =
            [variables[node.source], variables[node.other], fuel].map(|variable| flow.get(variable));
        let product = with_number(flow, BinaryOp::Mul, source, 33);
        let sum = flow.binary(BinaryOp::Add, Flags::NONE, product, other);
        let (value, left) =
            (with_number(flow, BinaryOp::Add, sum, number), with_number(flow, BinaryOp::Sub, left, 1));
        flow.set(variables[node.target], value);
        flow.set(fuel, left);
        let Some((&default, others)) = node.successors.split_first() else {
            flow.ret(&[value]);
            continue;
        };
        let (is_empty, onward) = (is_equal(flow, left, 0), flow.create_block());
        flow.branch(is_empty, exhausted, onward);
        flow.switch_to(onward);
        let high = with_number(flow, BinaryOp::LShr, value, 3);
        let choice = with_number(flow, BinaryOp::URem, high, node.successors.len());
        let cases: Vec<Case> =
            (1..).zip(others).map(|(case, &target)| Case::single(case, blocks[target])).collect();
        flow.switch(choice, &cases, blocks[default]);
    }
    flow.switch_to(exhausted);
    let result = flow.get(variables[0]);
    flow.ret(&[result]);
}

/// A verified module with one function from `i32` to `i32`.
fn build(write: impl FnOnce(&mut Flow)) -> Result<Module, FlowError> {
    let mut module = Module::new(64);
    let id = module.declare("f", Signature::new(&[Type::I32], &[Type::I32]));
    let mut flow = Flow::new(&mut module.functions[id]);
    write(&mut flow);
    flow.finish()?;
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    Ok(module)
}

fn only_function(module: &Module) -> &Function {
    module.functions.values().next().unwrap()
}

fn run(module: &Module, argument: u32) -> u32 {
    Interpreter::new(module)
        .call(module.function_named("f").unwrap(), &[Datum::scalar(argument.into())])
        .unwrap()[0]
        .bits() as u32
}

#[test]
fn random_graphs_keep_their_meaning() {
    for seed in 0..1500 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let size = if seed % 50 == 0 { 150 } else { rng.usize(1..20) };
        let graph = random_graph(rng, size, seed as u32 % 5);
        let module = build(|flow| write_graph(flow, &graph)).unwrap();
        (0..6).for_each(|argument| assert_eq!(run(&module, argument), walk(&graph, argument), "seed {seed}"));
    }
}

/// `for (i = argument; i != 0; i--) { if (i == 3) sum += 5; else sum += 1; } return sum;`
#[test]
fn a_loop_with_a_diamond_has_no_blocks_or_jumps_but_its_exit() {
    let module = build(|flow| {
        let [header, body, then, otherwise, latch, after] = [(); 6].map(|()| flow.create_block());
        let [counter, sum] = [(); 2].map(|()| flow.variable(Type::I32));
        let argument = flow.arguments()[0];
        flow.set(counter, argument);
        flow.set(sum, argument);
        flow.continue_in(header);
        let (count, total) = (flow.get(counter), flow.get(sum));
        for (number, targets) in [(0, [after, body]), (3, [then, otherwise])] {
            let holds = is_equal(flow, count, number);
            flow.branch(holds, targets[0], targets[1]);
            flow.switch_to(body);
        }
        for (block, variable, old, step, next) in [
            (then, sum, total, 5, latch),
            (otherwise, sum, total, 1, latch),
            (latch, counter, count, usize::MAX, header),
        ] {
            flow.switch_to(block);
            let new = with_number(flow, BinaryOp::Add, old, step);
            flow.set(variable, new);
            flow.jump(next);
        }
        flow.switch_to(after);
        flow.ret(&[total]);
    });
    let module = module.unwrap();
    let function = only_function(&module);
    let kinds = function.all_ops().into_iter().map(|op| &function[op].kind).filter(|kind| !kind.is_pure());
    let names: Vec<String> = kinds
        .map(|kind| format!("{kind:?}").chars().take_while(char::is_ascii_alphabetic).collect())
        .collect();
    assert_eq!(names, ["Loop", "If", "Break", "Yield", "If", "Yield", "Yield", "Yield", "Return"]);
    assert_eq!(run(&module, 4), 12);
}

/// Each step is `if (argument == number) { result = number; goto out; }`, all perhaps inside a loop.
#[test]
fn long_chains_stay_flat() {
    for is_in_loop in [false, true] {
        let module = build(|flow| {
            let (header, out, result, argument) =
                (flow.create_block(), flow.create_block(), flow.variable(Type::I32), flow.arguments()[0]);
            flow.set(result, argument);
            flow.continue_in(header);
            for number in 0..20_000 {
                let (holds, then, next) =
                    (is_equal(flow, argument, number), flow.create_block(), flow.create_block());
                flow.branch(holds, then, next);
                flow.switch_to(then);
                let doubled = with_number(flow, BinaryOp::Add, argument, number);
                flow.set(result, doubled);
                flow.jump(out);
                flow.switch_to(next);
            }
            flow.jump(if is_in_loop { header } else { out });
            flow.switch_to(out);
            let value = flow.get(result);
            flow.ret(&[value]);
        });
        let module = module.unwrap();
        assert!(only_function(&module).nesting() < 50);
        assert_eq!([run(&module, 7), run(&module, 19_999)], [14, 39_998]);
    }
}

#[test]
fn only_a_constant_may_be_used_where_its_definition_does_not_dominate() {
    let use_after_arm = |define: fn(&mut Flow) -> Value| {
        build(|flow| {
            let (then, after, holds) =
                (flow.create_block(), flow.create_block(), is_equal(flow, flow.arguments()[0], 0));
            flow.branch(holds, then, after);
            flow.switch_to(then);
            let value = define(flow);
            flow.continue_in(after);
            flow.ret(&[value]);
        })
    };
    let constant = use_after_arm(|flow| flow.value(OpKind::Constant(9), Flags::NONE, &[], Type::I32));
    assert_eq!(run(&constant.unwrap(), 1), 9);
    assert!(matches!(
        use_after_arm(|flow| with_number(flow, BinaryOp::Add, flow.arguments()[0], 1)),
        Err(FlowError::NotDominated(_))
    ));
}
