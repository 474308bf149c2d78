//! Vectors in long registers, which have lanes of integers up to a word, and work on whole registers or on pairs.
//!
//! Such cores widen the even lanes into one register and the odd ones into another, and narrow from the same order.
//! So an extension is the `Interleave` of an extended `Deal`. The interleaving moves outwards past every operation
//! on lanes, until a narrowing absorbs it or it has to be done.
//!
//! A shorter vector stays in the general registers, unless it is part of a long one.

use fugato_machine::FileId;

use super::Builder;
use crate::graph::{Id, Op, Shape, Sign, Term};

impl Builder<'_> {
    pub fn is_long_file(&self, file: FileId) -> bool {
        self.widths.long.is_some() && file == self.patterns.banks.float
    }

    pub(super) fn is_long_lane(&self, lane: u32) -> bool {
        (8..=self.patterns.banks.word).contains(&lane)
    }

    fn is_part_of_long(&self, id: Id, long: u32) -> bool {
        let term = self.program.graph[id];
        matches!(term.op, Op::Extract(_)) && self.bits(term[0]) >= long
    }

    /// The width of a long register, if the term is for those. A splat stays whole, since its parts are splats.
    pub(super) fn long_width_for(&self, term: &Term) -> Option<u32> {
        let (long, count) = (self.widths.long?, term.shape.count());
        let widest =
            Some(self.widest_of(term)).filter(|&bits| term.shape.is_vector() && bits > self.widths.vector)?;
        let has_lanes = |bits: u32| bits == 1 || self.is_long_lane(bits / count);
        let is_fit = term.op.is_lanewise()
            && !term.op.is_float()
            && term.arguments().iter().map(|&id| self.bits(id)).chain([term.shape.bits]).all(has_lanes);
        let is_long = widest >= long || term.arguments().iter().any(|&id| self.is_part_of_long(id, long));
        ((is_fit && is_long) || term.op == Op::Splat).then_some(long)
    }

    pub(super) fn make_long(&mut self, term: Term, long: u32) -> Id {
        let (op, shape, from) = (term.op, term.shape, self.bits(term[0]));
        let narrowest = if op == Op::Select { shape.bits } else { shape.bits.min(from) };
        match op {
            Op::Splat => self.graph().make(op, shape, term.arguments()),
            Op::Extend(_) | Op::Narrow if self.widest_of(&term) > 2 * narrowest => {
                let lane = if op == Op::Narrow { 2 * shape.lane } else { shape.lane / 2 };
                let middle = self.make(op, shape.with_lane(lane), &[term[0]]);
                self.make(op, shape, &[middle])
            }
            _ if narrowest < long => self.with_lanes_times(term, long / narrowest),
            _ if narrowest > long => self.on_several_registers(term, long),
            Op::Extend(_) if self.program.graph[term[0]].op == Op::Splat => self.extended_splat(term),
            Op::Extend(_) => {
                let dealt = self.graph().make(Op::Deal, shape.with_lane(shape.lane / 2), &[term[0]]);
                let extended = self.graph().verbatim(op, shape, &[dealt]);
                self.graph().make(Op::Interleave, shape, &[extended])
            }
            _ => {
                let id = self.graph().make(op, shape, term.arguments());
                let made = self.program.graph[id];
                let may_wait = term.arguments().contains(&id)
                    || !made.op.is_lanewise()
                    || made.op == Op::Narrow
                    || self.patterns.may_do(made.op, made.shape, self.bits(made[0]));
                if may_wait { id } else { self.expand_long(made).unwrap_or(id) }
            }
        }
    }

    fn extended_splat(&mut self, term: Term) -> Id {
        let (splat, narrow) = (self.program.graph[term[0]], term.shape.lane / 2);
        if splat.shape.lane != narrow {
            return self.graph().verbatim(term.op, term.shape, term.arguments());
        }
        let lane = self.make(term.op, Shape::scalar(term.shape.lane), splat.arguments());
        self.make(Op::Splat, term.shape, &[lane])
    }

    fn on_several_registers(&mut self, term: Term, long: u32) -> Id {
        if let Some(arguments) = self.without_interleaving(&term) {
            let inner = self.make(term.op, term.shape, &arguments);
            return self.graph().make(Op::Interleave, term.shape, &[inner]);
        }
        if term.shape.bits == 2 * long && self.is_widening(&term) {
            return self.graph().verbatim(term.op, term.shape, term.arguments());
        }
        self.by_halves(term)
    }

    /// The arguments of the same operation before an interleaving, if each is one or is the same in all lanes.
    fn without_interleaving(&self, term: &Term) -> Option<Vec<Id>> {
        let graph = &self.program.graph;
        let inner = |&id: &Id| match graph[id].op {
            Op::Interleave if graph[id].shape.count() == term.shape.count() => Some(graph[id][0]),
            Op::Splat if graph[id].shape.count() >= term.shape.count() => Some(id),
            _ => (graph.bits(id) == 1).then_some(id),
        };
        term.arguments()
            .iter()
            .map(inner)
            .collect::<Option<Vec<_>>>()
            .filter(|inner| inner != term.arguments())
    }

    /// Whether one instruction may do all of an operation on a pair, together with what made its arguments.
    fn is_widening(&self, term: &Term) -> bool {
        let op_of = |at: usize| self.program.graph[term[at]].op;
        let is_narrow = |at: usize| matches!(op_of(at), Op::Extend(_));
        match term.op {
            Op::Add if (0..2).any(|at| op_of(at) == Op::Multiply) => true,
            Op::Add | Op::Subtract => is_narrow(0) && is_narrow(1),
            Op::Multiply => {
                (0..2).any(|at| is_narrow(at) && (is_narrow(1 - at) || op_of(1 - at) == Op::Splat))
            }
            _ => false,
        }
    }

    /// For an operation on one register that no instruction does.
    pub(super) fn expand_long(&mut self, term: Term) -> Option<Id> {
        let (op, shape) = (term.op, term.shape);
        let can_widen = self.is_long_lane(2 * shape.lane);
        let in_wider_lanes = |this: &mut Self, sign: Sign| {
            let wide = shape.with_lane(2 * shape.lane);
            let arguments = Vec::from_iter(term.arguments().iter().map(|&id| this.resize(id, sign, wide)));
            let result = this.make(op, wide, &arguments);
            this.resize(result, sign, shape)
        };
        Some(match op {
            Op::Splat => return None,
            Op::Select => self.select_by_mask(term),
            Op::Mask(relation) => self.expand_mask(term, relation),
            Op::Divide(sign) if self.program.graph.lane_value(term[1], shape.lane).is_some() => {
                self.divide(sign, shape, term[0], term[1])
            }
            Op::MultiplyHigh(sign) if can_widen => self.high_of_wide_product(term, sign),
            Op::MultiplyHigh(Sign::Unsigned)
                if self.patterns.does(Op::MultiplyHigh(Sign::Signed), shape, shape.bits) =>
            {
                self.unsigned_high_product(term)
            }
            Op::ShiftRight(sign) if can_widen => in_wider_lanes(self, sign),
            Op::ShiftLeft | Op::Multiply if can_widen => in_wider_lanes(self, Sign::Unsigned),
            _ => self.expand_plainly(term).unwrap_or_else(|| self.lane_by_lane(term)),
        })
    }

    /// None if the node has nothing to do with long registers, and else its other form if it has one.
    pub(super) fn long_alternatives(&mut self, id: Id, is_covered: bool) -> Option<Option<Id>> {
        let (term, long) = (self.program.graph[id], self.widths.long?);
        let (bits, word) = (term.shape.bits, self.patterns.banks.word);
        Some(match term.op {
            Op::Extract(low) if bits < long && self.bits(term[0]) >= long => {
                let register = self.lane(term[0], long, low / long);
                match bits {
                    _ if bits > word || low % word + bits > word => {
                        Some(self.part_in_words(register, low % long, bits, long))
                    }
                    _ if bits == word => (register != term[0]).then(|| self.word_of(register, low % long)),
                    _ => {
                        let (shape, whole) =
                            (Shape::scalar(word), self.word_of(register, low % long / word * word));
                        let amount = self.number((low % word).into(), shape);
                        Some(self.graph().make(Op::ShiftRight(Sign::Unsigned), shape, &[whole, amount]))
                    }
                }
            }
            _ if bits <= self.widths.vector => return None,
            Op::Constant(_) | Op::Concat | Op::Pad if bits == long => Some(self.in_long_register(id, long)),
            Op::Splat if bits == long && !is_covered => Some(self.splat_of_words(term, long)),
            _ if bits == long && term.op == Op::Multiply && is_covered => self.short_product(term),
            _ if bits == long && term.op.is_lanewise() && !is_covered && term.op != Op::Narrow => {
                self.expand_long(term)
            }
            Op::Splat if bits == 2 * long => {
                let half = self.lane(id, long, 0);
                Some(self.graph().verbatim(Op::Concat, Shape::scalar(bits), &[half, half]))
            }
            Op::Interleave if bits == 2 * long => self.extension_in_order(term),
            Op::Add | Op::Subtract | Op::Multiply if bits == 2 * long => {
                let halves = self.on_each_half(term);
                Some(self.graph().verbatim(Op::Concat, Shape::scalar(bits), &halves))
            }
            _ => None,
        })
    }

    fn word_of(&mut self, register: Id, low: u32) -> Id {
        let word = Shape::scalar(self.patterns.banks.word);
        self.graph().verbatim(Op::Extract(low), word, &[register])
    }

    /// Those bits of a register: as two words if a general register holds them, and else at the bottom of a long one.
    fn part_in_words(&mut self, register: Id, low: u32, bits: u32, long: u32) -> Id {
        let word = self.patterns.banks.word;
        if bits > self.widths.vector {
            return self.slide([register; 2], low / 8, long);
        }
        let words = [0, word].map(|above| match low % word {
            0 => self.word_of(register, low + above),
            _ => {
                let slid = self.slide([register; 2], low / 8, long);
                self.word_of(slid, above)
            }
        });
        self.graph().verbatim(Op::Concat, Shape::scalar(2 * word), &words)
    }

    fn splat_of_words(&mut self, splat: Term, long: u32) -> Id {
        let lanes = vec![splat[0]; splat.shape.count() as usize];
        let joined = self.join(&lanes);
        self.in_long_register(joined, long)
    }

    /// An extension whose lanes are needed in their order.
    fn extension_in_order(&mut self, interleaving: Term) -> Option<Id> {
        let extension =
            Some(self.program.graph[interleaving[0]]).filter(|it| matches!(it.op, Op::Extend(_)))?;
        let dealt = self.program.graph.as_op(extension[0], Op::Deal, interleaving.shape.lane / 2)?;
        (extension.shape == interleaving.shape)
            .then(|| self.graph().verbatim(extension.op, extension.shape, dealt.arguments()))
    }
}
