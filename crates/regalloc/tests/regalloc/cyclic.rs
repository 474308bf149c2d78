//! Allocates small pieces of AArch64 code in which the registers `x20` and `v20` and above stand for virtual ones.

use fugato_asm::UnitSet;
use fugato_machine::{Instruction, Machine, Operand, Reg};
use fugato_regalloc::{Request, allocate};

const FIRST_VIRTUAL: u32 = 20;

fn virtualized(machine: &Machine, line: &str) -> Vec<Instruction> {
    let mut instruction = machine.parse(line).expect("the line is described");
    for operand in &mut instruction.operands {
        if let Some(reg) = operand.reg().filter(|reg| reg.index >= FIRST_VIRTUAL) {
            *operand = Operand::Reg(Reg::new_virtual(reg.file, 32 * reg.file.0 as u32 + reg.index));
        }
    }
    vec![instruction]
}

/// The allocated code, or none if the pool is too small. Lines are parted by `;`, and the loop is between `|`s.
fn allocated(code: &str, pool: &str, live_out: &str) -> Option<String> {
    let machine = Machine::builtin("cortex-a55").unwrap();
    let registers = |names: &str| {
        Vec::from_iter(names.split_whitespace().map(|name| machine.registers.find(name).unwrap().0))
    };
    let lines = |part: &str| {
        Vec::from_iter(
            part.split(';')
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(|line| virtualized(&machine, line)),
        )
    };
    let parts: Vec<_> = code.split('|').map(lines).collect();
    let cyclic = parts.get(1).map_or(0..0, |body| parts[0].len()..parts[0].len() + body.len());
    let mut live = UnitSet::with_capacity(machine.registers.unit_count());
    live.extend(registers(live_out).into_iter().map(|reg| machine.registers.unit_number(reg)));
    let (pool, mut code) = (registers(pool), parts.concat());
    allocate(&machine, &mut code, &Request { cyclic, live_out: &live, pool: &pool, free: pool.len() })
        .ok()?;
    Some(Vec::from_iter(code.iter().flatten().map(|instruction| machine.print(instruction))).join("; "))
}

#[test]
fn copies_to_and_from_physical_registers_go() {
    let code = "mov x20, x1 | add x20, x20, x2 | mov x1, x20";
    assert_eq!(allocated(code, "x0 x1", "x1").unwrap(), "add x1, x1, x2");
}

#[test]
fn a_value_that_crosses_the_back_edge_keeps_its_register() {
    let code = "mov x20, #1 | add x2, x2, x20; mov x21, #2; add x2, x2, x21 |";
    assert_eq!(allocated(code, "x0", "x2"), None);
    assert!(allocated(code, "x0 x1", "x2").is_some());
    assert!(allocated(&code.replace('|', ";"), "x0", "x2").is_some());
}

#[test]
fn a_live_physical_register_is_not_taken() {
    let code = "mov x20, #1; add x2, x2, x20";
    assert_eq!(allocated(code, "x0 x1", "x0 x2").unwrap(), "mov x1, #1; add x2, x2, x1");
    assert_eq!(allocated(code, "x0", "x0 x2"), None);
}

#[test]
fn a_tuple_needs_neighbours() {
    let code = "ld2 { v20.4s, v21.4s }, [x0]; add v0.4s, v20.4s, v21.4s";
    assert_eq!(allocated(code, "v1 v3 v5", "v0"), None);
    assert!(allocated(code, "v1 v3 v4", "v0").unwrap().ends_with("add v0.4s, v3.4s, v4.4s"));
}

#[test]
fn operands_that_must_differ_do() {
    assert_eq!(allocated("mov x20, x1; mov x21, x1; str x20, [x21], #8", "x1", ""), None);
}
