//! Register files, and the classes through which instructions see them.
//!
//! Storage is a set of units, one [`Reg`] each. A class views the low bits of one unit or of several
//! consecutive ones, so classes overlap exactly where their units do. A write clears the rest of the unit.

use rustc_hash::FxHashMap;

use crate::meaning::PIECE_BITS;
use crate::mistake::{Blame, Blames};
use crate::schema::{ClassEntry, FileEntry};

/// The widest unit. Wider registers are described as tuples.
const MOST_UNIT_BITS: u32 = 2048;
/// The most units in a file, so that a set of them fits in a `u128`.
const MOST_UNITS: u32 = 128;
const FIRST_VIRTUAL: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(pub usize);

/// One unit of storage, physical or virtual. A tuple is named by its first unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    pub file: FileId,
    pub index: u32,
}

impl Reg {
    /// A register that is still to be allocated. The units of a virtual tuple have consecutive numbers.
    pub fn new_virtual(file: FileId, number: u32) -> Self {
        Self { file, index: FIRST_VIRTUAL + number }
    }

    pub fn virtual_number(self) -> Option<u32> {
        self.index.checked_sub(FIRST_VIRTUAL)
    }
}

#[derive(Clone, Debug)]
pub struct RegisterFile {
    pub name: String,
    pub count: u32,
    pub bits: u32,
    /// The number of unit 0 in unwind directives.
    pub dwarf: Option<u32>,
    first_unit: usize,
}

#[derive(Clone, Debug)]
pub struct RegisterClass {
    pub name: String,
    pub file: FileId,
    /// The bits of each unit that the class sees.
    pub bits: u32,
    /// How many consecutive units a member has.
    pub tuple: u32,
    /// Bit `i` is set when a member starts at unit `i`.
    pub members: u128,
    /// The name of a member that reads as zero and ignores writes.
    pub zero: Option<String>,
    /// All the names that it is read by.
    zero_names: Vec<String>,
    spellings: Vec<Option<String>>,
    by_name: FxHashMap<String, u32>,
}

impl RegisterClass {
    /// The bits of a member, in all its units.
    pub fn width(&self) -> u32 {
        self.bits * self.tuple
    }

    pub fn contains(&self, reg: Reg) -> bool {
        reg.file == self.file && (reg.virtual_number().is_some() || self.members >> reg.index & 1 == 1)
    }

    /// The member with that lower-case name.
    pub fn find(&self, name: &str) -> Option<Reg> {
        self.by_name.get(name).map(|&index| Reg { file: self.file, index })
    }

    pub fn names_zero(&self, name: &str) -> bool {
        self.zero_names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn spelling(&self, index: u32) -> Option<&str> {
        self.spellings.get(index as usize)?.as_deref()
    }

    fn new(entry: &ClassEntry, files: &[RegisterFile]) -> Result<Self, String> {
        let mistake = |what: &str| format!("register class `{}`: {what}", entry.name);
        let file_id = files
            .iter()
            .position(|file| file.name == entry.file)
            .ok_or_else(|| mistake(&format!("no register file is named `{}`", entry.file)))?;
        let file = &files[file_id];
        let (bits, tuple) = (entry.bits.unwrap_or(file.bits), entry.tuple.unwrap_or(1));
        let align = entry.align.unwrap_or(1);
        if !(1..=file.bits).contains(&bits) || !(1..=file.count).contains(&tuple) || align == 0 {
            return Err(mistake("`bits`, `tuple` or `align` does not fit its file"));
        }
        if entry.names.values().chain(entry.aliases.values()).any(|&index| index >= file.count) {
            return Err(mistake("a name lies outside the file"));
        }

        let in_ranges = |index: u32| {
            entry
                .ranges
                .as_ref()
                .is_none_or(|all| all.iter().any(|&(first, last)| (first..=last).contains(&index)))
        };
        let is_member = |index: u32| {
            index.is_multiple_of(align) && (entry.wraps || index + tuple <= file.count) && in_ranges(index)
        };
        let spell = |template: &String, index: u32| {
            let fill = |text: String, k: u32| text.replace(&format!("{{{k}}}"), &(index + k).to_string());
            is_member(index).then(|| (0..tuple).fold(template.clone(), fill))
        };
        let mut spellings =
            Vec::from_iter((0..file.count).map(|index| spell(entry.spelling.as_ref()?, index)));
        for (name, &index) in &entry.names {
            spellings[index as usize] = Some(name.clone());
        }
        let mut by_name: FxHashMap<String, u32> = entry.aliases.clone().into_iter().collect();
        for (index, name) in (0..).zip(&spellings).filter_map(|(index, name)| Some((index, name.clone()?))) {
            let others = entry.other_spellings.iter().filter_map(|template| spell(template, index));
            by_name.extend(others.chain([name]).map(|name| (name, index)));
        }
        // Assembly is matched in lower case.
        let lowered = Vec::from_iter(by_name.iter().map(|(name, &index)| (name.to_ascii_lowercase(), index)));
        by_name.extend(lowered);
        // A unit that is wired to zero holds nothing, so it is no member.
        let mut zero_names = Vec::from_iter(entry.zero.clone());
        if let Some(&wired) = entry.zero.as_ref().and_then(|name| by_name.get(name)) {
            zero_names.extend(by_name.extract_if(|_, index| *index == wired).map(|(name, _)| name));
            spellings[wired as usize] = None;
        }
        let named = (0..).zip(&spellings).filter(|(_, name)| name.is_some());
        let members = named.fold(0, |members, (index, _): (u32, _)| members | 1 << index);
        let (name, zero) = (entry.name.clone(), entry.zero.clone());
        Ok(Self { name, file: FileId(file_id), bits, tuple, members, zero, zero_names, spellings, by_name })
    }
}

#[derive(Clone, Debug)]
pub struct Registers {
    pub files: Vec<RegisterFile>,
    pub classes: Vec<RegisterClass>,
}

impl Registers {
    pub(crate) fn new(
        file_entries: &[FileEntry],
        class_entries: &[ClassEntry],
        blames: &mut Blames,
    ) -> Option<Self> {
        let mut files = Vec::new();
        let mut first_unit = 0;
        let mut is_sound = true;
        for (number, FileEntry { name, count, bits, dwarf }) in file_entries.iter().enumerate() {
            let has_whole_pieces = *bits < PIECE_BITS || bits.is_power_of_two();
            if !(1..=MOST_UNITS).contains(count) || !(1..=MOST_UNIT_BITS).contains(bits) || !has_whole_pieces
            {
                let message = format!(
                    "register file `{name}` must have 1 to {MOST_UNITS} units, of 1 to {PIECE_BITS} bits or of a power of two \
                     up to {MOST_UNIT_BITS}"
                );
                blames.push(Blame::new(&["files", &number.to_string()], message));
                is_sound = false;
            }
            files.push(RegisterFile {
                name: name.clone(),
                count: *count,
                bits: *bits,
                dwarf: *dwarf,
                first_unit,
            });
            first_unit += *count as usize;
        }
        is_sound.then_some(())?;
        let class = |(number, entry): (usize, &ClassEntry)| {
            blames.ok(&["classes", &number.to_string()], RegisterClass::new(entry, &files))
        };
        let classes = Vec::from_iter(class_entries.iter().enumerate().map(class));
        let mut classes: Vec<RegisterClass> = classes.into_iter().collect::<Option<_>>()?;
        for (at, entry) in class_entries.iter().enumerate() {
            name_parts(&mut classes, at, &entry.parts);
        }
        Some(Self { classes, files })
    }

    pub fn file(&self, id: FileId) -> &RegisterFile {
        &self.files[id.0]
    }

    pub fn class(&self, id: ClassId) -> &RegisterClass {
        &self.classes[id.0]
    }

    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.classes.iter().position(|class| class.name == name).map(ClassId)
    }

    /// The register with that lower-case name, and the first class that knows it.
    pub fn find(&self, name: &str) -> Option<(Reg, ClassId)> {
        self.classes.iter().enumerate().find_map(|(id, class)| Some((class.find(name)?, ClassId(id))))
    }

    /// Unit `member` of the tuple that starts at `first`.
    pub fn member(&self, first: Reg, member: u32) -> Reg {
        let index = match first.virtual_number() {
            Some(_) => first.index + member,
            None => (first.index + member) % self.file(first.file).count,
        };
        Reg { file: first.file, index }
    }

    /// The units of the member of that class that starts at `first`.
    pub fn units_of(&self, first: Reg, class: ClassId) -> impl Iterator<Item = Reg> + '_ {
        (0..self.class(class).tuple).map(move |member| self.member(first, member))
    }

    /// The number of physical units in all files.
    pub fn unit_count(&self) -> usize {
        self.files.iter().map(|file| file.count as usize).sum()
    }

    /// A dense number for any unit. Physical ones come first, below [`Self::unit_count`].
    pub fn unit_number(&self, reg: Reg) -> usize {
        match reg.virtual_number() {
            Some(number) => self.unit_count() + number as usize,
            None => self.file(reg.file).first_unit + reg.index as usize,
        }
    }

    /// Every physical unit, in the order of [`Self::unit_number`].
    pub fn units(&self) -> impl Iterator<Item = Reg> + '_ {
        let of_file = |(id, file): (usize, &RegisterFile)| {
            (0..file.count).map(move |index| Reg { file: FileId(id), index })
        };
        self.files.iter().enumerate().flat_map(of_file)
    }

    /// The units that no member of any class has, such as one that is wired to zero.
    pub(crate) fn nameless(&self) -> impl Iterator<Item = Reg> + '_ {
        let has = |class: &RegisterClass, unit: Reg| {
            (0..class.tuple.min(unit.index + 1))
                .any(|back| class.contains(Reg { index: unit.index - back, ..unit }))
        };
        self.units().filter(move |&unit| !self.classes.iter().any(|class| has(class, unit)))
    }

    /// Whether the name starts with a mark and then goes on as registers' names do, whatever its number.
    pub(crate) fn is_marked_like_one(&self, name: &str) -> bool {
        let stem = || name.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
        name.starts_with('$')
            && [stem() + "1", name.to_ascii_lowercase()].iter().any(|it| self.find(it).is_some())
    }

    /// A name for one unit, for messages.
    pub fn unit_name(&self, reg: Reg) -> String {
        let file = &self.file(reg.file).name;
        if let Some(number) = reg.virtual_number() {
            return format!("%{file}{number}");
        }
        let mut singles = self.classes.iter().filter(|class| class.file == reg.file && class.tuple == 1);
        singles
            .find_map(|class| class.spelling(reg.index))
            .map_or_else(|| format!("{file}{}", reg.index), str::to_owned)
    }
}

/// Lets the classes of single units read names such as `r0r1.lo`, for the units of the tuples of one class.
fn name_parts(classes: &mut [RegisterClass], tuples: usize, parts: &[String]) {
    let (file, mut names) = (classes[tuples].file, Vec::new());
    for (tuple, &first) in &classes[tuples].by_name {
        let units = (first..first + classes[tuples].tuple).zip(parts);
        names.extend(units.map(|(unit, part)| (format!("{tuple}.{part}"), unit)));
    }
    for class in classes.iter_mut().filter(|class| class.file == file && class.tuple == 1) {
        class.by_name.extend(names.iter().cloned());
    }
}
