//! What early scheduling makes of small routines. The engine's own promises are tested in `fugato-sched`.

use fugato_asm::routine::{Memory, Routine};
use fugato_machine::Machine;
use fugato_regalloc::allocate_routine;

use super::schedule;

struct Case {
    machine: Machine,
    routine: Routine,
}

impl Case {
    fn new(core: &str, text: &str) -> Self {
        let machine = Machine::builtin(core).unwrap();
        Self { routine: Routine::parse(&machine, text).unwrap(), machine }
    }

    /// Gives each access the facts for its rank among the accesses.
    fn with_facts(mut self, facts: impl Fn(u32) -> Memory) -> Self {
        let ops = self.routine.blocks.iter_mut().flat_map(|block| &mut block.ops);
        let accesses = ops
            .filter(|op| op.instruction().is_some_and(|own| !self.machine.meaning(own).accesses.is_empty()));
        accesses.zip(0..).for_each(|(op, rank)| op.memory = facts(rank));
        self
    }

    fn apart(self) -> Self {
        self.with_facts(|rank| Memory { object: Some(rank), ..Memory::default() })
    }

    fn scheduled(mut self) -> Self {
        schedule(&self.machine, &mut self.routine);
        self.routine.verify(&self.machine).unwrap();
        self
    }

    /// The first word of each instruction.
    fn words(&self) -> String {
        let lines = self.routine.ops().filter_map(|op| Some(self.machine.print(op.instruction()?)));
        Vec::from_iter(lines.map(|line| line.split(' ').next().unwrap().to_owned())).join(" ")
    }

    fn allocation(mut self) -> fugato_regalloc::Allocation {
        allocate_routine(&self.machine, &mut self.routine, &[]).unwrap()
    }
}

/// The pattern once for each number, which stands in it as `$`.
fn each(count: usize, pattern: &str) -> String {
    (0..count).map(|number| pattern.replace('$', &number.to_string()) + ";").collect()
}

fn statements(count: usize) -> String {
    each(count, "ldr <a$:s>, [sp]; fadd <b$:s>, <a$:s>, <a$:s>; str <b$:s>, [sp]") + "return"
}

#[test]
fn loads_pass_stores_only_by_the_facts() {
    let passes = |facts: &dyn Fn(u32) -> Memory| {
        Case::new("cortex-a53", &statements(2)).with_facts(facts).scheduled().words().starts_with("ldr ldr")
    };
    let none = Memory::default();
    assert!(!passes(&|_| none));
    assert!(passes(&|rank| Memory { object: Some(rank % 2), ..none }));
    assert!(passes(&|rank| Memory { class: Some(rank % 2), ..none }));
    assert!(passes(&|rank| Memory { is_constant: rank % 2 == 0, ..none }));
    assert!(passes(&|rank| Memory { address: Some((0, 8 * i64::from(rank))), ..none }));
    assert!(!passes(&|rank| Memory { address: Some((0, 3 * i64::from(rank))), ..none }));
    assert!(!passes(&|rank| Memory { address: Some((rank, 8 * i64::from(rank))), ..none }));
    assert!(!passes(&|rank| Memory { object: Some(rank), is_volatile: true, ..none }));
}

#[test]
fn nothing_crosses_a_call() {
    let text =
        statements(1).replace("return", "bl g;") + &statements(2).replace("<a", "<c").replace("<b", "<d");
    assert!(
        Case::new("cortex-a53", &text).apart().scheduled().words().starts_with("ldr fadd str bl ldr ldr")
    );
}

#[test]
fn an_order_that_would_spill_is_mended() {
    let text = each(60, "ldr <a$:x>, [sp]")
        + "mov <s:x>, #0;"
        + &each(60, "add <s:x>, <s:x>, <a$:x>")
        + "copy x0 <s:x>; return x0";
    assert!(Case::new("cortex-a55", &text).allocation().spills > 0);
    for core in ["cortex-a55", "cortex-a76"] {
        assert_eq!(Case::new(core, &text).scheduled().allocation().spills, 0, "{core}");
    }
}

#[test]
fn latency_is_hidden_without_callee_saved_registers() {
    let text = each(
        40,
        "ldr <a$:x>, [sp]; mul <b$:x>, <a$:x>, <a$:x>; sdiv <c$:x>, <b$:x>, <a$:x>; str <c$:x>, [sp]",
    ) + "return";
    let case = Case::new("cortex-a55", &text).apart().scheduled();
    assert!(!case.words().starts_with("ldr mul sdiv str"));
    assert_eq!(case.allocation(), fugato_regalloc::Allocation::default());
}

#[test]
fn a_small_file_is_a_pressure_set_of_its_own() {
    let text = each(12, "<p$_:p> = cmp.eq(r29,#$)") + &each(12, "if (<p$_:p>) memw(r29+#0) = r29") + "return";
    assert!(Case::new("hexagon-v67", &text).allocation().copies > 0);
    assert_eq!(Case::new("hexagon-v67", &text).scheduled().allocation().copies, 0);
}

#[test]
fn the_part_of_a_file_that_an_operand_reaches_is_a_pressure_set() {
    let uses = each(20, "mla <s:v128>.8h, <s:v128>.8h, <a$:v128low>.h[0]");
    let text =
        "ldr <s:q>, [sp];".to_owned() + &each(20, "ldr <a$:q>, [sp]") + &uses + "str <s:q>, [sp]; return";
    assert!(Case::new("cortex-a76", &text).allocation().spills > 0);
    assert_eq!(Case::new("cortex-a76", &text).scheduled().allocation().spills, 0);
}

#[test]
fn a_loop_gains_no_copy() {
    // The step is ready long before the store that uses the old pointer.
    let text = "copy <p_in:x> x0; top:; copy <p:x> <p_in:x>
        ldr <a:s>, [<p:xsp>]; fmul <b:s>, <a:s>, <a:s>; str <b:s>, [<p:xsp>]
        add <q:xsp>, <p:xsp>, #4; ldr <c:x>, [<q:xsp>]; copy <p_in:x> <q:x>; cbz <c:x>, top; end:; return";
    assert_eq!(Case::new("cortex-a53", text).apart().scheduled().allocation().copies, 0);
}

#[test]
fn a_step_that_comes_too_early_loses_its_copy() {
    let text = "copy <p_in:x> x0; top:; copy <p:x> <p_in:x>; add <q:xsp>, <p:xsp>, #4
        ldr <a:x>, [<p:xsp>]; str <a:x>, [<p:xsp>, #8]; copy <p_in:x> <q:x>; cbz <a:x>, top; end:; return";
    assert_eq!(Case::new("cortex-a53", text).allocation().copies, 1);
    assert_eq!(Case::new("cortex-a53", text).scheduled().allocation().copies, 0);
}

#[test]
fn neighbouring_accesses_are_clustered() {
    // The first and the last load are `step` bytes apart.
    let loads_apart = |step: i64| {
        let address = |rank: u32| [0, 10].contains(&rank).then(|| (0, step * i64::from(rank / 10)));
        let facts =
            |rank: u32| Memory { object: Some(rank % 2), address: address(rank), ..Memory::default() };
        let case = Case::new("cortex-a53", &statements(6)).with_facts(facts).scheduled();
        let loads = case.routine.ops().filter(|op| op.memory.object == Some(0)).enumerate();
        let ranks: Vec<usize> =
            loads.filter(|(_, op)| op.memory.address.is_some()).map(|(rank, _)| rank).collect();
        ranks[1] - ranks[0]
    };
    assert_eq!((loads_apart(4), loads_apart(64)), (1, 5));
}

#[test]
fn a_core_that_reorders_keeps_the_order_but_for_fusions() {
    let case = || Case::new("cortex-a76", &statements(6)).apart();
    assert_eq!(case().scheduled().routine, case().routine);
    let text = "copy <n:x> x0; top:; subs <n:x>, <n:xsp>, #1; ldr <a:x>, [sp]; str <a:x>, [sp]; b.ne top; end:; return";
    assert_eq!(Case::new("cortex-a76", text).scheduled().words(), "ldr str subs b.ne");
}

#[test]
fn a_constant_is_made_shortly_before_its_use() {
    let text = "mov <k:x>, #7; ldr <s:x>, [sp];".to_owned()
        + &each(5, "mul <s:x>, <s:x>, <s:x>")
        + "add <s:x>, <s:x>, <k:x>; copy x0 <s:x>; return x0";
    assert!(Case::new("cortex-a53", &text).scheduled().words().ends_with("mov add"));
}
