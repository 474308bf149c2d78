//! Loads and stores of any size and alignment, and the stack frame's own memory.

use fugato_asm::routine::Memory;
use fugato_ir::Type;
use fugato_machine::FileId;

use super::Builder;
use crate::graph::{Id, Known, Op, Shape, Sign};
use crate::program::{Passed, Step};

/// A copy or a fill of more accesses than this calls the library.
const MOST_INLINE_ACCESSES: u64 = 16;

/// Where bytes are loaded or stored, and what is known of that.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub address: Id,
    pub align: u64,
    pub memory: Memory,
}

impl Transfer {
    pub fn plain(address: Id, align: u64) -> Self {
        Self { address, align, memory: Memory::default() }
    }
}

impl Builder<'_> {
    pub fn offset(&mut self, address: Id, offset: i64) -> Id {
        self.with_number(Op::Add, self.pointer(), address, offset.into())
    }

    pub fn advanced(&mut self, at: Transfer, bytes: u64) -> Transfer {
        let align = at.align.min(1 << bytes.trailing_zeros().min(63));
        Transfer { address: self.offset(at.address, bytes as i64), align, ..at }
    }

    /// The widest value that a register of the file holds.
    pub fn widest(&self, file: FileId) -> u32 {
        match file {
            _ if file == self.widths.vector_file => self.widths.vector,
            _ if file == self.patterns.banks.integer => self.widths.integer,
            _ => self.machine.registers.file(file).bits,
        }
    }

    /// The size of the first access, a power of two.
    fn first_access(&self, at: Transfer, bytes: u64, file: FileId) -> u64 {
        if self.is_long_file(file) {
            let whole = u64::from(self.widest(file) / 8);
            return if bytes >= whole {
                whole
            } else {
                self.first_access(at, bytes, self.patterns.banks.integer)
            };
        }
        let most = u64::from(self.widest(file) / 8).min(if self.machine.memory.aligned {
            at.align
        } else {
            u64::MAX
        });
        1 << bytes.min(most).max(1).ilog2()
    }

    /// The address for an access of so many bits. Long registers have quicker accesses for aligned ones.
    pub(super) fn marked(&mut self, at: Transfer, bits: u32) -> Id {
        let (is_marked, pointer) =
            (self.widths.long == Some(bits) && 8 * at.align >= bits.into(), self.pointer());
        if is_marked { self.graph().verbatim(Op::Aligned, pointer, &[at.address]) } else { at.address }
    }

    fn facts(&self, at: Transfer) -> Memory {
        let graph = &self.program.graph;
        let sum = graph.as_op(at.address, Op::Add, self.pointer().bits);
        let split =
            sum.and_then(|sum| Some((sum[0].0, graph.signed_lane_value(sum[1], sum.shape.bits)? as i64)));
        Memory { address: split.or(Some((at.address.0, 0))), ..at.memory }
    }

    /// The value has a power of two of bytes, of which those beyond `bytes` are anything.
    pub fn load(&mut self, at: Transfer, bytes: u64, file: FileId) -> Id {
        self.load_extending(at, bytes, file, (Sign::Unsigned, 0))
    }

    /// If it takes one access to an integer register, that extends the value as asked, which its users can rely on.
    pub fn load_extending(
        &mut self,
        at: Transfer,
        bytes: u64,
        file: FileId,
        (sign, wanted): (Sign, u32),
    ) -> Id {
        if self.first_access(at, bytes, file) < bytes {
            let half = bytes.next_power_of_two() / 2;
            let rest = self.advanced(at, half);
            let parts = [self.load(at, half, file), self.load(rest, bytes - half, file)];
            return self.join(&parts);
        }
        let (bits, banks) = (8 * bytes as u32, self.patterns.banks);
        let is_short = bits <= banks.word || self.is_long_file(file);
        let file = if is_short && !self.patterns.loads_into(file, bits) { banks.integer } else { file };
        let arguments = Vec::from_iter([self.marked(at, bits)].into_iter().chain(self.guard));
        let loaded = self.graph().make(Op::Load, Shape::scalar(bits), &arguments);
        let wanted = wanted.clamp(self.widths.least_integer, self.patterns.banks.word);
        let extended = if file == self.patterns.banks.integer { wanted.max(bits) } else { bits };
        let sign = if self.patterns.loads_signed(bits, extended) { sign } else { Sign::Unsigned };
        let root = self.graph().resize(loaded, sign, Shape::scalar(extended));
        let input = self.input(file, extended, None);
        self.graph().assume(input, Known::extended(sign, extended - bits));
        self.step(Step::Load { input, root, memory: self.facts(at) });
        self.fit(input, bits)
    }

    /// Stores the low bytes of a value.
    pub fn store(&mut self, at: Transfer, bytes: u64, value: Id, file: FileId) {
        let mut done = 0;
        while done < bytes {
            let place = self.advanced(at, done);
            let size = self.first_access(place, bytes - done, file);
            let part = self.graph().extract(value, 8 * done as u32, 8 * size as u32);
            let arguments =
                Vec::from_iter([self.marked(place, 8 * size as u32), part].into_iter().chain(self.guard));
            let root = self.graph().make(Op::Store, Shape::scalar(8 * size as u32), &arguments);
            self.step(Step::Store { root, memory: self.facts(place) });
            done += size;
        }
    }

    /// The offset and size of each access, if there are few enough.
    fn inline_accesses(&self, at: Transfer, bytes: Id) -> Option<Vec<(u64, u64)>> {
        let bytes = u64::try_from(self.program.graph.value(bytes)?).ok()?;
        let (mut accesses, mut done) = (Vec::new(), 0);
        while done < bytes {
            let size = self.first_access(at, bytes - done, self.widths.vector_file);
            (accesses.len() < MOST_INLINE_ACCESSES as usize).then(|| accesses.push((done, size)))?;
            done += size;
        }
        Some(accesses)
    }

    fn file_for_copy(&self, bytes: u64) -> FileId {
        if 8 * bytes > self.widths.integer.into() {
            self.widths.vector_file
        } else {
            self.patterns.banks.integer
        }
    }

    pub fn copy_memory(&mut self, to: Transfer, from: Transfer, bytes: Id, may_overlap: bool) {
        let Some(accesses) = self.inline_accesses(Transfer { align: to.align.min(from.align), ..to }, bytes)
        else {
            let size = Type::int(self.pointer().bits);
            let arguments = [(to.address, Type::POINTER), (from.address, Type::POINTER), (bytes, size)];
            self.call_helper(if may_overlap { "memmove" } else { "memcpy" }, &arguments, Type::POINTER);
            return;
        };
        for batch in accesses.chunks(if may_overlap { accesses.len().max(1) } else { 1 }) {
            let values = Vec::from_iter(batch.iter().map(|&(offset, size)| {
                let source = self.advanced(from, offset);
                self.load(source, size, self.file_for_copy(size))
            }));
            for (&(offset, size), value) in batch.iter().zip(values) {
                let target = self.advanced(to, offset);
                self.store(target, size, value, self.file_for_copy(size));
            }
        }
    }

    pub fn set_memory(&mut self, to: Transfer, byte: Id, bytes: Id) {
        let Some(accesses) = self.inline_accesses(to, bytes) else {
            let value = self.resize(byte, Sign::Unsigned, Shape::scalar(32));
            let arguments =
                [(to.address, Type::POINTER), (value, Type::I32), (bytes, Type::int(self.pointer().bits))];
            self.call_helper("memset", &arguments, Type::POINTER);
            return;
        };
        for (offset, size) in accesses {
            let (target, value) =
                (self.advanced(to, offset), self.make(Op::Splat, Shape::vector(8, size as u32), &[byte]));
            self.store(target, size, value, self.file_for_copy(size));
        }
    }

    /// The stack pointer's value at this point.
    pub fn stack_pointer(&mut self) -> Id {
        let reg = self.machine.abi.stack_pointer;
        if !self.program.frame.is_dynamic {
            return self.frame_base();
        }
        let value = self.input(reg.file, self.pointer().bits, None);
        self.step(Step::Receive(vec![Passed { reg, value }]));
        value
    }

    fn frame_base(&mut self) -> Id {
        let abi = &self.machine.abi;
        let reg = abi.frame_pointer.filter(|_| self.program.frame.is_dynamic).unwrap_or(abi.stack_pointer);
        let base = self.frame_base.unwrap_or_else(|| self.input(reg.file, self.pointer().bits, Some(reg)));
        *self.frame_base.insert(base)
    }

    /// The address of new memory in the frame. What is aligned more than the stack gets room to be rounded up.
    pub fn local(&mut self, bytes: u64, align: u64) -> Id {
        let natural = align.clamp(1, self.machine.abi.stack_alignment.into());
        let frame = &mut self.program.frame;
        let start = frame.locals.next_multiple_of(natural);
        frame.locals = (start + bytes.min(1 << 48) + align.saturating_sub(natural)).next_multiple_of(natural);
        let offset = if frame.is_dynamic { -(frame.locals as i64) } else { (frame.outgoing + start) as i64 };
        let base = self.frame_base();
        let address = self.offset(base, offset);
        if align > natural { self.round_up(address, align) } else { address }
    }

    fn round_up(&mut self, value: Id, align: u64) -> Id {
        let beyond = self.offset(value, align as i64 - 1);
        self.with_number(Op::And, self.pointer(), beyond, -i128::from(align))
    }

    /// Moves the stack pointer down. The room for the arguments of calls moves with it.
    pub fn allocate(&mut self, bytes: Id, align: u64) -> Id {
        let (pointer, outgoing) = (self.pointer(), self.program.frame.outgoing as i64);
        let stack = self.stack_pointer();
        let end = self.offset(stack, outgoing);
        let lowered = self.make(Op::Subtract, pointer, &[end, bytes]);
        let start = self.with_number(
            Op::And,
            pointer,
            lowered,
            -i128::from(align.max(self.machine.abi.stack_alignment.into())),
        );
        let stack = self.offset(start, -outgoing);
        self.step(Step::SetStack(stack));
        start
    }
}
