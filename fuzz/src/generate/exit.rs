//! Closes a loop, so that it runs about as often as its function's first argument says.

use fugato_machine::Reg;

use super::body::insert_anywhere;
use super::dialect::{Count, Lines, Relation, Test};
use super::listing::{Group, parse};
use super::{Draft, LOOP};

impl Draft<'_> {
    /// Adds the control to the body, and gives the code that must precede the loop. Also gives the place
    /// from which on the control's result is live.
    pub(super) fn close(&mut self, body: &mut Vec<Group>) -> (Lines, usize) {
        let dialect = self.dialect;
        let constant = (self.rng.u32(..10) == 0).then(|| self.rng.i64(8..=70));
        let count = constant.map_or(Count::Register(self.count), Count::Constant);
        if let Some((start, end)) = dialect.hardware_loop(0, count, LOOP).filter(|_| self.rng.u32(..5) < 3) {
            body.extend(parse(self.machine, &end));
            return (vec![start], body.len() - 1);
        }
        let mut setup = Vec::from_iter(constant.map(|count| dialect.constant(self.count, count)));
        let is_while_loop = self.exit_rate > 0 && self.rng.u32(..3) == 0;
        let test = if is_while_loop { self.hidden_count(body, &mut setup) } else { self.test(&mut setup) };
        let control = dialect.control(&test, LOOP, &mut self.rng);
        if let Some(step) = control.step {
            insert_anywhere(body, 0, parse(self.machine, &step), &mut self.rng);
        }
        let mut live_from = body.len();
        if let Some(compare) = control.compare {
            let compare = parse(self.machine, &compare);
            let from = self.earliest_place(body, &compare.concat(), &test);
            live_from = insert_anywhere(body, from, compare, &mut self.rng);
        }
        body.extend(parse(self.machine, &control.branch));
        (setup, live_from)
    }

    /// Counts down through a mask, so that the count cannot be known on entry.
    fn hidden_count(&mut self, body: &mut Vec<Group>, setup: &mut Lines) -> Test {
        let (dialect, counter) = (self.dialect, self.counter);
        setup.push(dialect.copy(counter, self.count));
        let step = [dialect.add_constant(counter, counter, -1), dialect.mask(counter, counter, 0, 8)];
        let at = self.rng.usize(..=body.len());
        body.splice(at..at, step.iter().flat_map(|line| parse(self.machine, line)));
        Test::down_to_zero(counter, false)
    }

    /// Nothing after the comparison may overwrite its result. Mostly it also follows the counter's step.
    fn earliest_place(&mut self, body: &[Group], compare: &Group, test: &Test) -> usize {
        let written = |group: &Group| {
            Vec::from_iter(group.iter().flat_map(|member| self.machine.writes(member)).map(|(reg, _)| reg))
        };
        let mut awaited: Vec<Reg> = written(compare);
        // A pointer that steps in parts could pass its limit between two comparisons.
        awaited.extend((!test.steps || self.rng.u32(..4) > 0).then_some(test.counter));
        let is_awaited = |group: &Group| written(group).iter().any(|reg| awaited.contains(reg));
        body.iter().rposition(is_awaited).map_or(0, |last| last + 1)
    }

    /// The counter is a pointer, the index, or a register of its own.
    fn test(&mut self, setup: &mut Lines) -> Test {
        let relation =
            [Relation::NotEqual, Relation::NotEqual, Relation::Before, Relation::Before, Relation::NotPast]
                [self.rng.usize(..5)];
        let pointers = self.pointers.iter().filter_map(|pointer| Some((pointer.reg, pointer.stride?)));
        let moving = pointers.chain([(self.index, self.index_step)]).filter(|&(_, step)| step != 0);
        let existing = self.rng.choice(Vec::from_iter(moving)).filter(|_| self.rng.bool());
        let own_step = [1, 1, -1, -1, -1, 2, -2, 3, 4, -4, -7, 16][self.rng.usize(..12)];
        let (counter, step) = existing.unwrap_or((self.counter, own_step));
        let mut test = Test {
            counter,
            limit: Some(self.limit),
            step,
            steps: existing.is_none(),
            is_narrow: self.rng.u32(..if existing.is_none() { 2 } else { 6 }) == 0,
            relation,
            signed: self.rng.bool(),
        };
        if test.steps && self.rng.u32(..3) < if step < 0 { 2 } else { 1 } {
            self.count_to_zero(&mut test, setup);
        } else {
            self.count_to_limit(&test, setup);
        }
        test
    }

    /// An ordered test need not meet its limit exactly.
    fn slack(&mut self, test: &Test) -> i64 {
        let is_exact = test.relation == Relation::NotEqual || self.rng.bool();
        if is_exact { 0 } else { self.rng.i64(0..test.step.abs()) * test.step.signum() }
    }

    fn count_to_zero(&mut self, test: &mut Test, setup: &mut Lines) {
        test.limit = None;
        test.signed |= test.step > 0 || test.relation == Relation::NotPast;
        // An unsigned counter would wrap if it missed zero.
        let slack = if test.signed { self.slack(test) } else { 0 };
        setup.extend(self.dialect.multiply(test.counter, self.count, -test.step));
        setup.extend((slack != 0).then(|| self.dialect.add_constant(test.counter, test.counter, slack)));
    }

    fn count_to_limit(&mut self, test: &Test, setup: &mut Lines) {
        let (dialect, limit) = (self.dialect, self.limit);
        if test.steps {
            setup.push(match self.rng.u32(..3) {
                0 => dialect.constant(test.counter, if test.step > 0 { 0 } else { 4000 }),
                _ => dialect.copy(test.counter, self.origin),
            });
        }
        let slack = self.slack(test);
        setup.extend(dialect.multiply(limit, self.count, test.step));
        setup.push(dialect.add(limit, limit, test.counter));
        setup.extend((slack != 0).then(|| dialect.add_constant(limit, limit, -slack)));
    }
}
