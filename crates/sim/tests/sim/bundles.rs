//! What the members of one bundle see of each other.

use fugato_machine::{Operand, Reg};
use fugato_sim::State;

use crate::{HEXAGON, call_on};

/// The result of the code, when `r0` points at the words 7 and 9.
fn result(code: &str) -> i128 {
    call_on(&HEXAGON, &format!("f:\n{code}\njumpr r31"), &[7, 0, 0, 0, 9, 0, 0, 0]).unwrap()
}

#[test]
fn members_read_before_any_writes() {
    assert_eq!(result("r0 = #1; r1 = #20; { r0 = r1; r1 = r0 }; r0 = sub(r0,r1)"), 19);
}

#[test]
fn forwarding_does_not_depend_on_the_order_of_the_text() {
    let members = ["if (p0.new) memw(r0+#0) = r1.new", "if (p0.new) r1 = #5", "p0 = cmp.eq(r0,r0)"];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let bundle = order.map(|at| members[at]).join("; ");
        assert_eq!(result(&format!("{{ {bundle} }}; r0 = memw(r0+#0)")), 5, "{bundle}");
    }
}

#[test]
fn a_load_sees_a_store_of_its_bundle_only_if_the_bundle_orders_them() {
    let bundle = "{ memw(r0+#0) = #3; r0 = memw(r0+#0) }";
    assert_eq!((result(bundle), result(&format!("{bundle}:mem_noshuf"))), (7, 3));
}

#[test]
fn the_last_store_and_the_first_branch_win() {
    assert_eq!(result("{ memw(r0+#0) = #3; memw(r0+#0) = #4 }; r0 = memw(r0+#0)"), 4);
    let branches = "{ if (p0.new) jump:t 1f; jump 2f; p0 = cmp.eq(r0,r0) }";
    assert_eq!(result(&format!("{branches}\n1: {{ r0 = #1; jumpr r31 }}\n2: r0 = #2")), 1);
}

#[test]
fn hardware_loops_nest_and_run_at_least_once() {
    let nest = |outer: u32, inner: u32| {
        result(&format!(
            "{{ r0 = #0; loop1(1f,#{outer}) }}\n1: loop0(2f,#{inner})\n2: {{ r0 = add(r0,#1) }}:endloop0:endloop1"
        ))
    };
    assert_eq!([nest(3, 5), nest(1, 1), nest(2, 0)], [15, 1, 2]);
}

#[test]
fn a_free_bundle_may_use_virtual_registers() {
    let mut add = HEXAGON.parse("r0 = add(r0,#5)").unwrap();
    let reg = Reg::new_virtual(add.operands[0].reg().unwrap().file, 40);
    add.operands[..2].fill(Operand::Reg(reg));
    let mut state = State::new(&HEXAGON);
    state.set(reg, u128::MAX);
    assert_eq!((state.execute(&[add], 0), state.get(reg)), (Ok(None), 4));
}
