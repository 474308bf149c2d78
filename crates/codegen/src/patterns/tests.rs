//! Runs the code of every pattern, derived or from a rule, and compares it with the pattern's term.

use fastrand::Rng;
use fugato_machine::meaning::{Operator, float, mask};
use fugato_machine::selection::{Candidate, VariableKind};
use fugato_machine::{ImmediateType, Machine, Operand, Reg};
use fugato_sim::{Region, State};

use super::{Pattern, Patterns, Place};
use crate::cover::instantiate;
use crate::graph::{Id, Op};

const TRIALS: usize = 24;
const RULE_TRIALS: usize = 600;
const TARGET: i64 = 0x100;

fn random_bits(rng: &mut Rng) -> u128 {
    let lane = 8 << rng.u32(0..4);
    let style = rng.u32(0..5);
    let pick = |_| match style {
        0 => rng.u128(..8),
        1 => *rng.choice(&[0, 1, mask(lane), mask(lane - 1), 1 << (lane - 1)]).unwrap(),
        2 if lane > 8 => float::from_f64(f64::from(rng.i32(-4000..4000)) / 16.0, lane),
        3 => 8 * rng.u128(..8),
        _ => rng.u128(..) & mask(lane),
    };
    (0..128 / lane).map(pick).fold(0, |all, part| all << lane | part)
}

fn random_immediate(rng: &mut Rng, kind: Option<&ImmediateType>) -> Option<i64> {
    let Some(kind) = kind else { return Some(rng.i64(0..32)) };
    let (least, most) = kind.range.unwrap_or((-64, 64));
    let guess =
        rng.choice(&kind.examples).copied().or_else(|| (least <= most).then(|| rng.i64(least..=most)))?;
    Some(guess - guess % kind.step.unwrap_or(1)).filter(|&number| kind.fits(number) && !kind.symbol)
}

struct Trial<'a> {
    patterns: &'a Patterns<'a>,
    operands: Vec<Operand>,
    state: State<'a>,
    loaded: u128,
}

impl Trial<'_> {
    fn register(&self, operand: u8, bits: u32) -> u128 {
        let (registers, first) =
            (&self.patterns.machine.registers, self.operands[usize::from(operand)].reg().unwrap());
        let unit = registers.file(first.file).bits;
        (0..bits.div_ceil(unit))
            .fold(0, |all, at| all | self.state.get(registers.member(first, at)) << (at * unit))
            & mask(bits)
    }

    fn condition(&self, operand: Option<u8>, test: u8) -> u128 {
        let (graph, test) = (&self.patterns.graph, self.patterns.tests[usize::from(test)]);
        let flags = test.fixed.map_or_else(|| self.register(operand.unwrap(), 8), |reg| self.state.get(reg));
        graph.evaluate(test.term, &|id| matches!(graph[id].op, Op::Flags(_)).then_some(flags)).unwrap()
    }

    fn value(&self, id: Id) -> Option<u128> {
        let graph = &self.patterns.graph;
        graph.evaluate(id, &|id| match graph[id].op {
            Op::Register(at) if graph.bits(id) <= 128 => Some(self.register(at, graph.bits(id))),
            Op::Immediate(at) => self.operands[usize::from(at)].imm().map(|number| number as u128),
            Op::Condition { operand, test } => Some(self.condition(operand, test)),
            Op::Load => Some(self.loaded),
            _ => None,
        })
    }

    fn lanes(&self, id: Id, count: u32) -> Option<Vec<u128>> {
        let (value, lane) = (self.value(id)?, self.patterns.graph.bits(id) / count);
        Some((0..count).map(|at| value >> (at * lane) & mask(lane)).collect())
    }

    /// Whether a program could do this and care about the result.
    fn is_specified(&self, id: Id) -> Option<bool> {
        let term = self.patterns.graph[id];
        let count = term.shape.count();
        let has_nan = |id: Id| {
            Some(
                self.lanes(id, count)?.iter().any(|&lane| is_nan(lane, self.patterns.graph.bits(id) / count)),
            )
        };
        Some(match term.op {
            Op::ShiftLeft | Op::ShiftRight(_) if !self.patterns.is_number(id) => {
                self.lanes(term[1], count)?.iter().all(|&amount| amount < term.shape.lane.into())
            }
            Op::Float(
                Operator::FloatToSigned
                | Operator::FloatToUnsigned
                | Operator::FloatFromSigned
                | Operator::FloatFromUnsigned,
            ) => true,
            Op::Float(_) => !has_nan(id)?,
            Op::FloatTruncate(_) => !has_nan(term[0])?,
            Op::NormalProduct => {
                let factors = [self.lanes(term[0], count)?, self.lanes(term[1], count)?].concat();
                !has_nan(id)?
                    && factors.iter().all(|&lane| !float::to_f64(lane, term.shape.lane).is_subnormal())
            }
            Op::FloatExtreme { .. } => {
                let quiet = 1 << [9, 22, 51][term.shape.lane.ilog2() as usize - 4];
                let lanes = [self.lanes(term[0], count)?, self.lanes(term[1], count)?].concat();
                !has_nan(id)? && lanes.iter().all(|&lane| !is_nan(lane, term.shape.lane) || lane & quiet != 0)
            }
            Op::Load => term.arguments().get(1).is_none_or(|&guard| self.value(guard) == Some(1)),
            _ => true,
        })
    }
}

fn is_nan(value: u128, bits: u32) -> bool {
    float::to_f64(value, bits).is_nan()
}

/// None if the random operands do not suit the pattern, or else whether its code does what its term says.
fn try_pattern(patterns: &Patterns, pattern: &Pattern, rng: &mut Rng) -> Option<Result<(), String>> {
    let (machine, graph, code) = (patterns.machine, &patterns.graph, &patterns.codes[pattern.code]);
    let mut trial =
        Trial { patterns, operands: Vec::new(), state: State::new(machine), loaded: random_bits(rng) };
    patterns
        .tests
        .iter()
        .filter_map(|test| test.fixed)
        .for_each(|flags| trial.state.set(flags, rng.u128(..)));
    for (at, variable) in (0..).zip(&code.variables) {
        trial.operands.push(match variable.kind {
            VariableKind::Register(class) => {
                let file = machine.registers.class(class).file;
                (0..4).for_each(|unit| {
                    trial.state.set(Reg::new_virtual(file, 4 * u32::from(at) + unit), random_bits(rng))
                });
                Operand::Reg(Reg::new_virtual(file, 4 * u32::from(at)))
            }
            VariableKind::Immediate(_) if pattern.label == Some(at) => Operand::Imm(TARGET),
            VariableKind::Immediate(kind) => Operand::Imm(random_immediate(rng, kind)?),
        });
    }
    let (nodes, root) = (graph.reachable(pattern.root), graph[pattern.root]);
    nodes.iter().all(|&id| graph.bits(id) <= 128).then_some(())?;
    nodes.iter().try_for_each(|&id| trial.is_specified(id)?.then_some(()))?;
    let access = nodes.iter().map(|&id| graph[id]).find(|term| matches!(term.op, Op::Load | Op::Store));
    let address = access.map_or(Some(0), |access| trial.value(access[0]))? as u64;
    let bytes = trial.loaded.to_le_bytes().to_vec();
    trial.state.memory.map(Region { name: "data".into(), start: address, bytes, writable: true })?;
    let expected = match root.op {
        Op::Store if root.arguments().get(2).is_some_and(|&guard| trial.value(guard) == Some(0)) => {
            trial.loaded
        }
        Op::Store => trial.loaded & !mask(root.shape.bits.min(128)) | trial.value(root[1])?,
        Op::Branch => trial.value(root[0])?,
        _ => trial.value(pattern.root)?,
    };
    let (instructions, mut target) = (instantiate(machine, code, trial.operands.clone())?, None);
    for instruction in &instructions {
        target = trial.state.execute(std::slice::from_ref(instruction), 0).ok()?;
    }
    let actual = match pattern.place {
        Some(Place::Register(_)) => trial.register(pattern.result?, root.shape.bits),
        Some(Place::Condition(test)) => trial.condition(pattern.result, test),
        None if root.op == Op::Branch => (target == Some(TARGET as u64)).into(),
        None => u128::from_le_bytes(trial.state.memory.bytes(address, 16)?.try_into().ok()?),
    };
    let text =
        || Vec::from_iter(instructions.iter().map(|instruction| machine.print(instruction))).join("; ");
    Some(
        (actual == expected)
            .then_some(())
            .ok_or_else(|| format!("`{}` gives {actual:#x}, but its pattern {expected:#x}", text())),
    )
}

#[test]
fn every_pattern_says_what_its_code_does() {
    for name in ["cortex-a55", "hexagon-v67", "kv3-1", "kv3-2", "st231", "shave"] {
        let machine = Machine::builtin(name).unwrap();
        let (patterns, mut rng) = (Patterns::new(&machine, true), Rng::with_seed(1));
        let (mut mistakes, mut tried) = (Vec::new(), Vec::new());
        for pattern in &patterns.patterns {
            let candidate = patterns.codes[pattern.code].candidate;
            let trials = if matches!(candidate, Candidate::Rule(_)) { RULE_TRIALS } else { TRIALS };
            let verdicts =
                Vec::from_iter((0..trials).filter_map(|_| try_pattern(&patterns, pattern, &mut rng)));
            tried.extend((!verdicts.is_empty()).then_some(candidate));
            mistakes.extend(verdicts.into_iter().find_map(Result::err));
        }
        assert!(mistakes.is_empty(), "{name}:\n{}", mistakes.join("\n"));
        assert!(
            10 * tried.len() > 7 * patterns.patterns.len(),
            "{name}: {} of {} were run",
            tried.len(),
            patterns.patterns.len()
        );
        let untried = machine
            .candidates()
            .filter(|candidate| matches!(candidate, Candidate::Rule(_)) && !tried.contains(candidate));
        assert_eq!(
            Vec::from_iter(untried.filter_map(|rule| machine.meaning_text(rule, |_| false))),
            [""; 0],
            "{name}"
        );
    }
}
