//! Random routines with loops, diamonds, calls, tuples, ties, guarded writes and constants.

use fastrand::Rng;
use fugato_asm::routine::Routine;
use fugato_machine::Machine;

/// In a pattern, `{c}` is some register of kind `c` that has a value, and `{!c}` is one to write, old or new.
/// `{=}` repeats the latest of them.
pub struct Dialect {
    /// Each kind's letter, its class, and code that gives one a value.
    kinds: &'static [(char, &'static str, &'static str)],
    patterns: &'static [&'static str],
    branch: &'static str,
    jump: &'static str,
    result: &'static str,
}

pub const ARM: Dialect = Dialect {
    kinds: &[
        ('x', "x", "copy <{=}:x> x0"),
        ('d', "d", "ldr <{=}:d>, [x0]"),
        ('q', "q", "ldr <{=}:q>, [x0]"),
        ('t', "v128x2", "ld2 { <{=}:v128>.4s, <{=}.1:v128>.4s }, [x0]"),
    ],
    patterns: &[
        "add <{!x}:x>, <{x}:x>, <{x}:x>",
        "madd <{!x}:x>, <{x}:x>, <{x}:x>, <{x}:x>",
        "copy <{!x}:x> <{x}:x>",
        "copy <{!q}:q> <{q}:q>",
        "copy <{!d}:d> <{d}:d>",
        "copy <{!d}:d> <{q}:d>",
        "copy <{!t}:v128x2> <{t}:v128x2>",
        "copy <{!q}:q> <{t}.1:q>",
        "copy <{t}.1:q> <{q}:q>",
        "copy <{!t}:q> <{q}:q>; copy <{=}.1:q> <{q}:q>",
        "mov <{!x}:x>, #7",
        "mov <{!x}:x>, #9; movk <{=}:x>, #1, lsl #16",
        "copy <{!q}:q> <{q}:q>; fmla <{=}:v128>.4s, <{q}:v128>.4s, <{q}:v128>.4s",
        "mul <{!q}:v128>.8h, <{q}:v128>.8h, <{q}:v128low>.h[1]",
        "fadd <{!d}:d>, <{d}:d>, <{d}:d>",
        "st2 { <{t}:v128>.4s, <{=}.1:v128>.4s }, [<{x}:xsp>]",
        "copy <base:x> <{x}:x>; str <{x}:x>, [<base:xsp>], #8; copy <{!x}:x> <base:x>",
        "copy <base:x> <{x}:x>; ldr <{!x}:x>, [<base:xsp>], #8",
        "cmp <{x}:x>, <{x}:x>; csel <{!x}:x>, <{x}:x>, <{x}:x>, lt",
        "copy x0 <{x}:x>; copy x1 <{x}:x>; copy d0 <{d}:d>; bl g with x0 x1 d0 giving x0; copy <{!x}:x> x0",
    ],
    branch: "cbz <{x}:x>, ",
    jump: "b ",
    result: "copy x0 <{x}:x>; copy q0 <{q}:q>; return x0 q0",
};

pub const HEXAGON: Dialect = Dialect {
    kinds: &[
        ('r', "r", "copy <{=}:r> r0"),
        ('w', "rr", "copy <{=}:rr> r1:0"),
        ('p', "p", "<{=}:p> = cmp.eq(r0,#1)"),
    ],
    patterns: &[
        "<{!r}:r> = add(<{r}:r>,<{r}:r>)",
        "<{!w}:rr> = add(<{w}:rr>,<{w}:rr>)",
        "<{!w}:rr> = mpy(<{r}:r>,<{w}.1:r>)",
        "<{!r}:r> = #5",
        "<{!w}:rr> = combine(#1,#2)",
        "<{w}.1:r> = #0",
        "copy <{!r}:r> <{r}:r>",
        "copy <{!r}:r> <{w}:r>",
        "copy <{!r}:r> <{w}.1:r>",
        "copy <{!w}:rr> <{w}:rr>",
        "copy <{!w}:r> <{r}:r>; copy <{=}.1:r> <{r}:r>",
        "copy <{!p}:p> <{p}:p>",
        "copy <{!r}:r> <{r}:r>; <{=}:r> += mpyi(<{r}:r>,<{r}:r>)",
        "<{!p}:p> = cmp.gt(<{r}:r>,<{r}:r>)",
        "<{!p}:p> = and(<{p}:p>,<{p}:p>)",
        "<{!r}:r> = mux(<{p}:p>,<{r}:r>,<{r}:r>)",
        "if (<{p}:p>) <{r}:r> = add(<{r}:r>,<{r}:r>)",
        "undefined <{!r}:r>; if (<{p}:p>) <{=}:r> = add(<{r}:r>,#1)",
        "undefined <{!p}:p>",
        "memd(<{r}:r>+#8) = <{w}:rr>",
        "copy <base:r> <{r}:r>; <{!w}:rr> = memd(<base:r>++#8); copy <{!r}:r> <base:r>",
        "copy r0 <{r}:r>; copy r3:2 <{w}:rr>; call g with r0 r2 r3 giving r0 r1; copy <{!w}:rr> r1:0",
    ],
    branch: "if (<{p}:p>) jump:nt ",
    jump: "jump ",
    result: "copy r1:0 <{w}:rr>; return r0 r1",
};

struct Generator<'d> {
    dialect: &'d Dialect,
    rng: Rng,
    text: String,
    /// The registers that have a value on every path to here, with their kinds.
    known: Vec<(char, String)>,
    names: usize,
    /// A read picks among this many of the latest, mostly.
    window: usize,
    /// The labels after the enclosing loops.
    exits: Vec<String>,
}

/// About `length` statements. With a `depth` of 0 they form one block.
pub fn routine(machine: &Machine, dialect: &Dialect, seed: u64, length: usize, depth: u32) -> Routine {
    let mut rng = Rng::with_seed(seed);
    let window = rng.usize(2..40);
    let mut generator = Generator {
        dialect,
        rng,
        text: String::new(),
        known: Vec::new(),
        names: 0,
        window,
        exits: Vec::new(),
    };
    for &(kind, _, code) in dialect.kinds {
        let name = generator.new_register(kind);
        generator.text += &format!("{}\n", code.replace("{=}", &name));
        generator.known.push((kind, name));
    }
    generator.sequence(length, depth);
    generator.emit(dialect.result);
    Routine::parse(machine, &generator.text).unwrap_or_else(|mistake| panic!("seed {seed}: {mistake}"))
}

impl Generator<'_> {
    fn name(&mut self, prefix: char) -> String {
        self.names += 1;
        format!("{prefix}{}_", self.names)
    }

    fn new_register(&mut self, kind: char) -> String {
        let (name, kinds) = (self.name(kind), self.dialect.kinds);
        self.text += &format!("let {name} {}\n", kinds.iter().find(|own| own.0 == kind).unwrap().1);
        name
    }

    fn old_register(&mut self, kind: char) -> String {
        let skipped = self.rng.usize(..self.window);
        let latest = self.known.iter().rev().filter(|own| own.0 == kind).take(skipped + 1).last();
        latest.unwrap().1.clone()
    }

    fn emit(&mut self, pattern: &str) {
        let (mut line, mut latest, mut made) = (String::new(), String::new(), Vec::new());
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once("<{") {
            let (hole, after) = after.split_once('}').unwrap();
            let kind = hole.chars().last().unwrap();
            let name = match hole {
                "=" => latest.clone(),
                _ if hole.starts_with('!') && self.rng.u8(..4) > 0 => {
                    made.push((kind, self.new_register(kind)));
                    made[made.len() - 1].1.clone()
                }
                _ => self.old_register(kind),
            };
            if hole.starts_with('!') || !pattern.contains('!') {
                latest.clone_from(&name);
            }
            line += &format!("{before}<{name}");
            rest = after;
        }
        self.text += &format!("{line}{rest}\n");
        self.known.append(&mut made);
    }

    fn branch(&mut self, target: &str) {
        let next = self.name('n');
        self.emit(&format!("{}{target}; {next}:", self.dialect.branch));
    }

    fn sequence(&mut self, length: usize, depth: u32) {
        let mut left = length;
        while left > 0 {
            let part = self.rng.usize(1..=left.min(30));
            match self.rng.u8(..if depth == 0 { 1 } else { 12 }) {
                9 | 10 => self.repeated(part, depth - 1),
                11 => self.diamond(part, depth - 1),
                8 if !self.exits.is_empty() => {
                    let exit = self.exits[self.rng.usize(..self.exits.len())].clone();
                    self.branch(&exit);
                    continue;
                }
                _ => {
                    let pattern = self.dialect.patterns[self.rng.usize(..self.dialect.patterns.len())];
                    self.emit(pattern);
                    left -= 1;
                    continue;
                }
            }
            left -= part;
        }
    }

    fn repeated(&mut self, length: usize, depth: u32) {
        let (header, exit, known) = (self.name('h'), self.name('e'), self.known.len());
        let has_early_exits = self.rng.bool();
        let (kind, class, _) = self.dialect.kinds[0];
        self.emit(&format!("{header}:; watch <{{{kind}}}:{class}>"));
        self.exits.extend(has_early_exits.then(|| exit.clone()));
        self.sequence(length, depth);
        self.branch(&header);
        self.emit(&format!("{exit}:"));
        if has_early_exits {
            self.exits.pop();
            self.known.truncate(known);
        }
    }

    fn diamond(&mut self, length: usize, depth: u32) {
        let (other, join, known) = (self.name('o'), self.name('j'), self.known.len());
        self.branch(&other);
        self.sequence(length / 2, depth);
        self.known.truncate(known);
        self.emit(&format!("{}{join}; {other}:", self.dialect.jump));
        self.sequence(length - length / 2, depth);
        self.known.truncate(known);
        self.emit(&format!("{join}:"));
    }
}
