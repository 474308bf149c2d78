//! What the allocator makes of small routines.

use fugato_asm::routine::{Action, LoopNest, Opaque, OpaqueOperand, Routine};
use fugato_machine::{Machine, Reg};
use fugato_regalloc::{Allocation, AllocationError, allocate_routine};

use crate::{ARM, HEXAGON, all_but};

struct Allocated {
    routine: Routine,
    allocation: Allocation,
    /// Its operations, parted by `; `.
    text: String,
}

fn allocated(machine: &Machine, text: &str, reserved: &[Reg]) -> Allocated {
    let mut routine = Routine::parse(machine, text).unwrap();
    let allocation = allocate_routine(machine, &mut routine, reserved).unwrap();
    let text = Vec::from_iter(routine.ops().map(|op| op.print(machine))).join("; ");
    Allocated { routine, allocation, text }
}

impl Allocated {
    fn spills_at_depth(&self, depth: u32) -> usize {
        let blocks = self.routine.blocks.iter().zip(LoopNest::new(&self.routine).depths);
        let ops = blocks.filter(|&(_, own)| own == depth).flat_map(|(block, _)| &block.ops);
        ops.filter(|op| matches!(op.action, Action::Save { .. } | Action::Restore { .. })).count()
    }

    fn saved(&self, machine: &Machine) -> String {
        let name = |&(unit, bits): &(Reg, u32)| format!("{}/{bits}", machine.registers.unit_name(unit));
        Vec::from_iter(self.allocation.saved.iter().map(name)).join(" ")
    }
}

/// The pattern once for each number, which stands in it as `$`.
fn each(numbers: std::ops::Range<usize>, pattern: &str) -> String {
    numbers.map(|number| pattern.replace('$', &number.to_string()) + ";").collect()
}

#[test]
fn copies_for_arguments_ties_and_loops_vanish() {
    let text = "copy <p:r> r1; copy <s:r> r0; copy <s_in:r> <s:r>
        top:; copy <old:r> <s_in:r>; copy <new:r> <old:r>; <new:r> += mpyi(<p:r>,<p:r>); copy <s_in:r> <new:r>
        <c:p> = cmp.eq(<new:r>,#0); if (<c:p>) jump:nt top
        end:; copy r0 <new:r>; return r0";
    assert_eq!(
        allocated(&HEXAGON, text, &[]).text,
        "r0 += mpyi(r1,r1); p0 = cmp.eq(r0,#0); if (p0) jump:nt top; return (r0)"
    );
}

#[test]
fn a_tie_keeps_its_copy_when_the_source_lives_on() {
    let text = "copy <a:r> r0; copy <d:r> <a:r>; <d:r> += mpyi(r1,r1); r0 = add(<a:r>,<d:r>); return r0";
    assert_eq!(allocated(&HEXAGON, text, &[]).allocation.copies, 1);
}

#[test]
fn units_are_computed_in_their_tuple_even_if_they_live_on() {
    let text =
        "let w rr; <low:r> = memw(r0+#0); <high:r> = memw(r0+#4); copy <w:r> <low:r>; copy <w.1:r> <high:r>
        next:; memd(r0+#8) = <w:rr>; r0 = add(<low:r>,<high:r>); return r0";
    assert_eq!(allocated(&HEXAGON, text, &[]).allocation.copies, 0);
}

#[test]
fn a_pair_is_copied_by_one_instruction() {
    assert_eq!(
        allocated(&HEXAGON, "copy <w:rr> r3:2; copy r1:0 <w:rr>; return r0 r1", &[]).text,
        "r1:0 = r3:2; return (r0 r1)"
    );
}

#[test]
fn a_parallel_copy_can_swap() {
    let mut routine =
        Routine::parse(&ARM, "copy <a:x> x0; copy <b:x> x1; copy x0 <a:x>; copy x1 <b:x>; return x0 x1")
            .unwrap();
    let [a, b] = [0, 1].map(|at| routine.blocks[0].ops[at].writes(&ARM)[0]);
    let swap = routine.parallel_copy(&ARM, &[(a, b), (b, a)]);
    routine.blocks[0].ops.splice(2..2, swap);
    let swapped = Routine::parse(&ARM, "copy x2 x0; copy x0 x1; copy x1 x2; return x0 x1").unwrap();
    assert_eq!(fugato_regalloc::check_allocation(&ARM, &routine, &swapped, &[]), Ok(()));
}

#[test]
fn callee_saved_registers_are_taken_only_at_need_and_only_if_wide_enough() {
    let across = |class: &str| format!("ldr <a:{class}>, [x0]; bl g; str <a:{class}>, [sp]; return");
    assert_eq!(allocated(&ARM, &across("x").replace("bl g", "nop"), &[]).saved(&ARM), "");
    assert_eq!(allocated(&ARM, &across("x"), &[]).saved(&ARM), "x19/64");
    assert_eq!(allocated(&ARM, &across("d"), &[]).saved(&ARM), "v8/64");
    let wide = allocated(&ARM, &across("q"), &[]);
    assert_eq!((wide.saved(&ARM).as_str(), wide.allocation.spills), ("", 2));
}

#[test]
fn constants_are_made_again_instead_of_saved() {
    let result = allocated(&ARM, "mov <k:x>, #5; str <k:x>, [sp]; bl g; str <k:x>, [sp]; return", &[]);
    assert_eq!((result.text.matches("#5").count(), result.allocation), (2, Allocation::default()));
}

#[test]
fn predicates_go_through_integer_registers() {
    let text =
        each(0..7, "<p$_:p> = cmp.eq(r0,#$)") + &each(0..7, "if (<p$_:p>) memw(r0+#0) = r1") + "return";
    let result = allocated(&HEXAGON, &text, &[]);
    assert_eq!(result.allocation.spills, 0);
    assert!((6..=8).contains(&result.allocation.copies), "{}", result.text);
}

#[test]
fn spills_stay_outside_loops() {
    // Each loop fits the registers, but not together with what the other needs.
    let values = |name: &str| each(0..5, &format!("ldr <{name}$:x>, [sp]"));
    let body = |name: &str| {
        format!(
            "{name}:; {} cbz <{name}0:x>, {name}; after_{name}:;",
            each(0..5, &format!("add <{name}$:x>, <{name}$:x>, #1"))
        )
    };
    let uses = each(0..5, "stp <a$:x>, <b$:x>, [sp]");
    let text = format!(
        "{}{} outer:; {}{} cbz <a0:x>, outer; end:; {uses} return",
        values("a"),
        values("b"),
        body("a"),
        body("b")
    );
    let result = allocated(&ARM, &text, &all_but(&ARM, 4));
    assert_eq!(result.spills_at_depth(2), 0, "{}", result.routine.print(&ARM));
    assert!(result.spills_at_depth(1) > 0);
}

#[test]
fn an_overfull_loop_reloads_invariants_and_stores_nothing() {
    let text = each(0..8, "ldr <k$:x>, [sp]")
        + "mov <s:x>, #0; top:;"
        + &each(0..8, "add <s:x>, <s:x>, <k$:x>")
        + "cbz <s:x>, top; end:; return";
    let result = allocated(&ARM, &text, &all_but(&ARM, 4));
    assert_eq!(result.spills_at_depth(1), 4, "{}", result.routine.print(&ARM));
}

#[test]
fn plentiful_registers_are_not_reused_at_once() {
    let result = allocated(&ARM, &(each(0..6, "ldr <t$:q>, [x0]; str <t$:q>, [x1]") + "return"), &[]);
    let written: std::collections::BTreeSet<Reg> =
        result.routine.ops().flat_map(|op| op.writes(&ARM)).collect();
    assert_eq!((written.len(), result.allocation.saved.len()), (6, 0));
}

#[test]
fn slots_are_shared_by_values_that_follow_one_another() {
    let result = allocated(&ARM, &(each(0..5, "ldr <t$:q>, [sp]; bl g; str <t$:q>, [sp]") + "return"), &[]);
    assert_eq!(result.routine.slots.len(), 1);
}

#[test]
fn a_watched_unit_is_found_only_where_it_is_live() {
    let text = "copy <a:x> x3; copy <b:x> x4; top:; watch <a:x>; watch <b:x>; cbz <a:x>, top; end:; return";
    assert_eq!(
        allocated(&ARM, text, &[]).routine.blocks[1].watched,
        [ARM.registers.find("x3").map(|(unit, _)| unit), None]
    );
}

#[test]
fn opaque_text_gets_separate_registers_and_none_that_it_destroys() {
    let mut routine =
        Routine::parse(&ARM, "copy <a:x> x0; undefined <d:x>; copy x0 <d:x>; return x0").unwrap();
    let (class, x0) = (ARM.registers.class_named("x").unwrap(), ARM.abi.integer_arguments[0]);
    let operand = |at: usize, is_read: bool| OpaqueOperand {
        reg: routine.blocks[0].ops[at].writes(&ARM)[0],
        class,
        is_read,
        is_written: !is_read,
    };
    let opaque = Opaque {
        text: "text".to_owned(),
        operands: vec![operand(0, true), operand(1, false)],
        clobbers: vec![x0],
    };
    routine.blocks[0].ops[1].action = Action::Opaque(Box::new(opaque));
    allocate_routine(&ARM, &mut routine, &[]).unwrap();
    let spans = routine.blocks[0].ops[1].spans(&ARM);
    assert!(spans[0].first != spans[1].first && spans.iter().all(|span| span.first != x0));
}

#[test]
fn an_operation_that_cannot_fit_is_reported() {
    let text = each(0..3, "ldr <t$:x>, [sp]") + "madd <d:x>, <t0:x>, <t1:x>, <t2:x>; return";
    let mut routine = Routine::parse(&ARM, &text).unwrap();
    routine.blocks[0].ops[3].origin = 7;
    let before = routine.clone();
    let error = allocate_routine(&ARM, &mut routine, &all_but(&ARM, 0));
    assert_eq!(
        (error, routine),
        (Err(AllocationError::Shortage { file: "x".to_owned(), origin: 7 }), before)
    );
}

#[test]
fn broken_routines_are_refused() {
    let mistake = |text| Routine::parse(&ARM, text).unwrap_err();
    assert!(
        mistake("cbz x0, end; set:; mov <a:x>, #1; end:; str <a:x>, [sp]; return")
            .contains("read before it is written")
    );
    assert!(mistake("return; nop").contains("does not stand at the end"));
    assert!(mistake("let a q; ld2 { <a:v128>.4s, <a.1:v128>.4s }, [x0]; return").contains("does not fit"));
}
