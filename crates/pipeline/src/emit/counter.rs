//! Counts the kernel's passes, and hands the iterations that are left to the original loop.

use fugato_machine::{Instruction, Operand, Reg};

use super::entry::{check_clobbers, implied_writes};
use super::{Builder, Labels};
use crate::Refusal;
use crate::analysis::{Control, Count, Linear, hardware_loop_end};
use crate::kernel::Expansion;
use crate::site::Site;

/// All numbers of iterations here are those of the input loop.
#[derive(Clone)]
pub(crate) struct Counter<'a> {
    site: &'a Site<'a>,
    count: &'a Count,
    labels: &'a Labels,
    /// For a hardware loop it holds the iterations for the kernel and the remainder, times the step.
    /// Otherwise it counts down what is left of the distance after one more pass.
    reg: Reg,
    in_flight: i64,
    unroll: i64,
    method: Method,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Hardware,
    Borrow,
    /// The body needs the flags, so the sign is tested. Then a huge count ends the kernel early.
    Sign,
}

/// The registers that even a test of the count's sign overwrites, as on a core whose every branch tests flags.
/// The kernel's control takes them after the body's last use.
pub(crate) fn unavoidable_writes(site: &Site) -> Vec<Reg> {
    let mut builder = Builder::new(site.machine);
    let counter = builder.fresh();
    match site
        .count
        .as_ref()
        .map(|count| builder.branch_if("not_less", count.bits, counter, Operand::Imm(0), "top"))
    {
        Some(Ok(())) => implied_writes(site, builder.take().iter().flatten()).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Counter<'a> {
    pub fn new(
        site: &'a Site<'a>,
        labels: &'a Labels,
        expansion: &Expansion,
        builder: &mut Builder,
    ) -> Option<Self> {
        let (count, turns) = (site.count.as_ref()?, i64::from(expansion.turns()));
        let (in_flight, unroll) = (expansion.in_flight * turns, expansion.unroll * turns);
        // The count of a new hardware loop must not overflow, so it has to leave an iteration out.
        let fits = site.is_hardware_loop() || in_flight > 0 || site.leaves_last_iteration;
        let is_hardware = site.allows_hardware_loop && fits && (unroll * count.step).count_ones() == 1;
        let method = if is_hardware { Method::Hardware } else { Method::Borrow };
        Some(Self { site, count, labels, reg: builder.fresh(), in_flight, unroll, method })
    }

    /// The fewest iterations for which the fast path is right.
    pub fn least_trip_count(&self) -> i64 {
        self.in_flight + self.unroll + i64::from(self.site.leaves_last_iteration)
    }

    /// What a pass takes off the distance.
    fn pass(&self) -> i64 {
        self.unroll * self.count.step
    }

    /// The code that ends a pass of the kernel.
    pub fn closing(
        &mut self,
        expansion: &Expansion,
        builder: &mut Builder,
    ) -> Result<Vec<Instruction>, Refusal> {
        let (site, bits) = (self.site, self.count.bits);
        if self.method == Method::Hardware {
            return Ok(Vec::from_iter(hardware_loop_end(site.machine)));
        }
        let bindings = [
            ("counter", Operand::Reg(self.reg)),
            ("step", Operand::Imm(self.pass())),
            ("target", Operand::label(&self.labels.kernel)),
        ];
        builder.recipe(&format!("count_down{bits}"), &bindings)?;
        let is_needed =
            |reg: Reg| expansion.timetable.variant.webs.all.iter().any(|web| web.fixed == Some(reg));
        let is_needed = |reg: Reg| is_needed(reg) && !expansion.timetable.variant.problem.lent.contains(&reg);
        let mut code = builder.take().concat();
        if implied_writes(site, code.iter()).any(is_needed) {
            self.method = Method::Sign;
            builder.binary("add", bits, self.reg, self.reg, Operand::Imm(-self.pass()))?;
            builder.branch_if("not_less", bits, self.reg, Operand::Imm(0), &self.labels.kernel)?;
            code = builder.take().concat();
        }
        if let Some(reg) = implied_writes(site, code.iter()).find(|&reg| is_needed(reg)) {
            return Err(Refusal::Clobbers(site.machine.registers.unit_name(reg)));
        }
        check_clobbers(site, code.iter())?;
        Ok(code)
    }

    pub fn set_up(&self, builder: &mut Builder) -> Result<(), Refusal> {
        builder.assign_low(self.reg, &self.initial(), self.count.bits)
    }

    /// The code that comes last before the kernel.
    pub fn start(&self, builder: &mut Builder) -> Result<(), Refusal> {
        if self.method != Method::Hardware {
            return Ok(());
        }
        let passes = if self.pass() == 1 { self.reg } else { builder.fresh() };
        if self.pass() > 1 {
            let shift = Operand::Imm(self.pass().ilog2().into());
            builder.binary("shift_right", self.count.bits, passes, self.reg, shift)?;
        }
        builder.recipe(
            "hardware_loop",
            &[("start", Operand::label(&self.labels.kernel)), ("count", Operand::Reg(passes))],
        )
    }

    /// Whether it is sure to leave no iteration to the original loop.
    pub fn leaves_nothing(&self) -> bool {
        let is_round = self.site.facts.multiple.is_some_and(|multiple| multiple as i64 % self.unroll == 0);
        // A loop that ends on an ordering may take a last step that is cut short.
        let is_exact = !matches!(self.count.control, Control::Ordered { .. });
        let divides =
            is_round && is_exact && self.in_flight % self.unroll == 0 && self.pass().count_ones() == 1;
        let known = self.site.trip_count.filter(|_| self.site.is_count_exact);
        let comes_out_even = known.is_some_and(|trips| (trips as i64 - self.in_flight) % self.unroll == 0);
        self.site.follower.is_some()
            && self.method != Method::Sign
            && (self.pass() == 1 || divides || comes_out_even)
    }

    /// Writes the code that finds what is left after the epilogue. Gives that, and the iterations that
    /// are done times the count's step.
    pub fn finish(&self, builder: &mut Builder) -> Result<(Linear, Linear), Refusal> {
        let started = self.in_flight * self.count.step;
        if self.method != Method::Hardware {
            return Ok((Linear::from(self.reg) + self.pass(), self.initial() - self.reg + started));
        }
        let mut left = Linear::default();
        if self.pass() > 1 && !self.leaves_nothing() {
            let reg = builder.fresh();
            builder.binary("and", self.count.bits, reg, self.reg, Operand::Imm(self.pass() - 1))?;
            left = reg.into();
        }
        Ok((left.clone(), Linear::from(self.reg) - left + started))
    }

    /// Goes on after the loop if nothing is left, and into the original loop otherwise.
    pub fn leave(&self, left: &Linear, builder: &mut Builder) -> Result<(), Refusal> {
        let (site, bits) = (self.site, self.count.bits);
        if self.leaves_nothing() {
            return builder.jump(&self.labels.done);
        } else if site.follower.is_some() {
            let reg = builder.compute(&left.without_constant(), bits)?;
            builder.branch_if("equal", bits, reg, Operand::Imm(-left.constant), &self.labels.done)?;
            let test = builder.take();
            check_clobbers(site, test.iter().flatten())?;
            test.into_iter().flatten().for_each(|instruction| builder.push(instruction));
        }
        if let Some(recount) = site.recount {
            builder.assign(recount.counter, &(left.clone() + i64::from(site.leaves_last_iteration)))?;
        } else if site.is_hardware_loop() {
            let count = builder.operand(&(left.clone() + i64::from(site.leaves_last_iteration)), bits)?;
            builder.recipe(
                "hardware_loop_far",
                &[("start", Operand::label(&self.labels.original)), ("count", count)],
            )?;
        }
        builder.jump(&self.labels.original)
    }

    fn initial(&self) -> Linear {
        let spoken_for =
            self.least_trip_count() - 1 - if self.method == Method::Hardware { self.unroll } else { 0 };
        self.count.distance.clone() - spoken_for * self.count.step
    }
}
