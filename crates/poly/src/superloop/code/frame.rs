//! What stands around the new loops: the tests that choose between them and the original, and their storage.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::super::exact::Space;
use super::super::nest::Nest;
use super::Writer;
use super::print::{INDENT, Printer, storage};
use crate::Ast;
use crate::expr::Expr;
use crate::isl::Set;

const HELPERS: [(&str, &str); 4] = [
    ("min", "(a, b) ((a) < (b) ? (a) : (b))"),
    ("max", "(a, b) ((a) > (b) ? (a) : (b))"),
    ("floor", "(a, b) ((a) < 0 ? ((a) - (b) + 1) / (b) : (a) / (b))"),
    (
        "apart",
        "(a, a_end, b, b_end) \\\n  ((__UINTPTR_TYPE__)(a_end) <= (__UINTPTR_TYPE__)(b) || (__UINTPTR_TYPE__)(b_end) <= (__UINTPTR_TYPE__)(a))",
    ),
];

pub struct Frame {
    sizes: Expr,
    /// For each pair of arrays that may overlap, each with the range of its first subscript.
    overlaps: Vec<[(usize, [Expr; 2]); 2]>,
    /// The extents of the statement with the most instances.
    work: Vec<Expr>,
    least_work: u64,
}

impl Frame {
    pub fn new(nest: &Nest, space: &Space, sizes: &Set, least_work: u64) -> Option<Self> {
        let range = |array: usize| {
            let is_scalar = nest.accesses_to(array).all(|(_, access)| access.subscripts.is_empty());
            Some((array, if is_scalar { [0.into(), 0.into()] } else { space.range(nest, array, sizes)? }))
        };
        let pairs = nest.possible_overlaps();
        let mut ranges = BTreeMap::new();
        for &array in pairs.iter().flatten() {
            if let Entry::Vacant(entry) = ranges.entry(array) {
                entry.insert(range(array)?);
            }
        }
        let instances = |member: &&_| nest.usual_extents(member).iter().product::<f64>() as u64;
        let busiest = nest.members.iter().max_by_key(instances)?;
        Some(Self {
            sizes: sizes.condition(&space.parameters(&1.into())?)?,
            overlaps: pairs.iter().map(|pair| pair.map(|array| ranges[&array].clone())).collect(),
            work: (0..busiest.depth()).map(|depth| busiest.domain.extent(depth)).collect(),
            least_work,
        })
    }

    /// Whether the sizes are fixed, and too small for new code to gain.
    pub fn is_never_used(&self) -> bool {
        let work = self.work.iter().try_fold(1.0, |all, extent| Some(all * extent.as_constant()? as f64));
        work.is_some_and(|work| work < self.least_work as f64)
    }

    pub fn tests_overlap(&self) -> bool {
        !self.overlaps.is_empty()
    }

    fn tests(&self, printer: &Printer) -> Vec<String> {
        let nest = printer.nest;
        let ends = |(array, [least, greatest]): &(usize, [Expr; 2])| {
            let is_scalar = nest.accesses_to(*array).all(|(_, access)| access.subscripts.is_empty());
            let name = format!("{}{}", if is_scalar { "&" } else { "" }, nest.arrays[*array].name);
            let stride = nest.strides[*array].first().cloned().unwrap_or(1.into());
            let ends = [least.clone(), greatest.clone() + 1].map(|end| match end.times(&stride) {
                offset if offset.as_constant() == Some(0) => name.clone(),
                offset => format!("{name} + {}", printer.operand(&offset)),
            });
            printer.helpers.borrow_mut().insert("apart");
            ends.join(", ")
        };
        let apart =
            self.overlaps.iter().map(|[one, other]| format!("fugato_apart({}, {})", ends(one), ends(other)));
        let sizes = self.sizes.as_constant().is_none().then(|| printer.conjunct(&self.sizes));
        let is_large = printer.reaches(&self.work, self.least_work);
        nest.region.tests.iter().cloned().chain(sizes).chain([is_large]).chain(apart).collect()
    }
}

impl Writer<'_> {
    /// The lines that go before the original code, and those that go after it.
    pub fn framed(&mut self, frame: &Frame, loops: &[Ast]) -> [Vec<String>; 2] {
        let (nest, code) = (self.nest, self.convert(loops));
        let (mut printer, mut tests, mut after) = (Printer::new(nest), Vec::new(), vec!["}".to_owned()]);
        let (heaps, scalars): (Vec<_>, Vec<_>) =
            nest.expanded().map(|(_, access)| access).partition(|access| !access.subscripts.is_empty());
        let mut releases = Vec::new();
        for range in heaps.iter().map(|access| access.array) {
            let (array, count) = (&nest.arrays[range], printer.operand(&nest.layout(range)[0]));
            let name = printer.names.define(storage(range), &format!("{}_all", array.name));
            printer.line(format!("{} *{name} = 0;", array.element_type));
            tests.push(format!("({name} = __builtin_malloc(sizeof *{name} * (unsigned long){count}))"));
            releases.push(format!("__builtin_free({name});"));
        }
        let tests = [frame.tests(&printer), tests].concat();
        for (at, test) in tests.iter().enumerate() {
            let (start, end) =
                (if at == 0 { "if (" } else { "    " }, if at + 1 == tests.len() { ") {" } else { " &&" });
            printer.line(format!("{start}{test}{end}"));
        }
        printer.indented(|printer| {
            scalars.iter().for_each(|access| printer.declare_scalar(access.array));
            printer.block(&code);
            nest.region.epilogue.iter().for_each(|line| printer.line(line));
        });
        printer.line("} else {");
        after.extend(releases);
        let inside = |line: String| if line.starts_with('#') { line } else { format!("{INDENT}{line}") };
        let [mut before, mut after] =
            [printer.lines, after].map(|lines| Vec::from_iter(lines.into_iter().map(inside)));
        let used = printer.helpers.into_inner();
        for (name, definition) in HELPERS.iter().rev().filter(|(name, _)| used.contains(name)) {
            before.insert(0, format!("#define fugato_{name}{definition}"));
            after.push(format!("#undef fugato_{name}"));
        }
        [before, after]
    }
}
