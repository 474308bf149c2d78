//! Counts the kernel's passes, and hands the iterations that are left to the original loop.

use fugato_machine::{Instruction, Operand, Reg};

use super::entry::{check_clobbers, implied_writes};
use super::{Builder, Labels};
use crate::Refusal;
use crate::analysis::{Linear, hardware_loop_end};
use crate::kernel::Expansion;
use crate::site::Site;

/// All numbers of iterations here are those of the input loop.
#[derive(Clone)]
pub(crate) struct Counter<'a> {
    site: &'a Site<'a>,
    labels: &'a Labels,
    /// In a hardware loop it holds the iterations for the kernel and the remainder. Otherwise it counts
    /// down what is left of the distance after one more pass.
    reg: Reg,
    in_flight: i64,
    unroll: i64,
    /// Whether it is tested by its sign, because the body needs the flags. Then a huge count ends the kernel early.
    by_sign: bool,
}

impl<'a> Counter<'a> {
    pub fn new(site: &'a Site<'a>, labels: &'a Labels, expansion: &Expansion, builder: &mut Builder) -> Self {
        let copies = i64::from(expansion.timetable.variant.shape.copies);
        let (in_flight, unroll) = (expansion.in_flight * copies, expansion.unroll * copies);
        Self { site, labels, reg: builder.fresh(), in_flight, unroll, by_sign: false }
    }

    /// The fewest iterations for which the fast path is right.
    pub fn least_trip_count(&self) -> i64 {
        self.in_flight + self.unroll + i64::from(self.site.leaves_last_iteration)
    }

    /// The code that ends a pass of the kernel.
    pub fn closing(
        &mut self,
        expansion: &Expansion,
        builder: &mut Builder,
    ) -> Result<Vec<Instruction>, Refusal> {
        let site = self.site;
        if site.is_hardware_loop() {
            return Ok(Vec::from_iter(hardware_loop_end(site.machine)));
        }
        let (bits, step) = (site.count.bits, self.unroll * site.count.step);
        let bindings = [
            ("counter", Operand::Reg(self.reg)),
            ("step", Operand::Imm(step)),
            ("target", Operand::label(&self.labels.kernel)),
        ];
        builder.recipe(&format!("count_down{bits}"), &bindings)?;
        let is_needed =
            |reg: Reg| expansion.timetable.variant.webs.all.iter().any(|web| web.fixed == Some(reg));
        let mut code = builder.take().concat();
        if implied_writes(site, code.iter()).any(is_needed) {
            self.by_sign = true;
            builder.binary("add", bits, self.reg, self.reg, Operand::Imm(-step))?;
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
        builder.assign_low(self.reg, &self.initial(), self.site.count.bits)
    }

    /// The code that comes last before the kernel.
    pub fn start(&self, builder: &mut Builder) -> Result<(), Refusal> {
        if !self.site.is_hardware_loop() {
            return Ok(());
        }
        let passes = if self.unroll == 1 { self.reg } else { builder.fresh() };
        if self.unroll > 1 {
            builder.binary(
                "shift_right",
                self.site.count.bits,
                passes,
                self.reg,
                Operand::Imm(self.unroll.ilog2().into()),
            )?;
        }
        builder.recipe(
            "hardware_loop",
            &[("start", Operand::label(&self.labels.kernel)), ("count", Operand::Reg(passes))],
        )
    }

    /// Writes the code that finds what is left after the epilogue. Gives that, and the iterations that
    /// are done times the count's step.
    pub fn finish(&self, builder: &mut Builder) -> Result<(Linear, Linear), Refusal> {
        let step = self.site.count.step;
        if !self.site.is_hardware_loop() {
            return Ok((
                Linear::from(self.reg) + self.unroll * step,
                self.initial() - self.reg + self.in_flight * step,
            ));
        }
        let mut left = Linear::default();
        if self.unroll > 1 {
            let reg = builder.fresh();
            builder.binary("and", self.site.count.bits, reg, self.reg, Operand::Imm(self.unroll - 1))?;
            left = reg.into();
        }
        Ok((left.clone(), Linear::from(self.reg) - left + self.in_flight))
    }

    /// Goes on after the loop if nothing is left, and into the original loop otherwise.
    pub fn leave(&self, left: &Linear, builder: &mut Builder) -> Result<(), Refusal> {
        let (site, bits) = (self.site, self.site.count.bits);
        if site.count.ends_on_distance && !site.leaves_last_iteration {
            if self.unroll * site.count.step == 1 && !self.by_sign {
                return builder.jump(&self.labels.done);
            }
            let reg = builder.compute(&left.without_constant(), bits)?;
            builder.branch_if("equal", bits, reg, Operand::Imm(-left.constant), &self.labels.done)?;
            let test = builder.take();
            check_clobbers(site, test.iter().flatten())?;
            test.into_iter().flatten().for_each(|instruction| builder.push(instruction));
        }
        if site.is_hardware_loop() {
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
            self.least_trip_count() - 1 - if self.site.is_hardware_loop() { self.unroll } else { 0 };
        self.site.count.distance.clone() - spoken_for * self.site.count.step
    }
}
