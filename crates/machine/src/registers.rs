//! Register files, and the classes through which instructions see them.
//!
//! Storage is a set of units, one [`Reg`] each. A class views the low bits of one unit or of several
//! consecutive ones, so classes overlap exactly where their units do. A write clears the rest of the unit.

use rustc_hash::FxHashMap;

use crate::schema::{ClassEntry, FileEntry};

/// The widest unit. Wider registers are described as tuples.
const MOST_UNIT_BITS: u32 = 128;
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
    spellings: Vec<Option<String>>,
    by_name: FxHashMap<String, u32>,
}

impl RegisterClass {
    pub fn contains(&self, reg: Reg) -> bool {
        reg.file == self.file && (reg.virtual_number().is_some() || self.members >> reg.index & 1 == 1)
    }

    /// The member with that lower-case name.
    pub fn find(&self, name: &str) -> Option<Reg> {
        self.by_name.get(name).map(|&index| Reg { file: self.file, index })
    }

    pub fn spelling(&self, index: u32) -> Option<&str> {
        self.spellings.get(index as usize)?.as_deref()
    }

    fn new(entry: &ClassEntry, files: &[RegisterFile]) -> Result<Self, String> {
        let mistake = |what: &str| format!("register class `{}`: {what}", entry.name);
        let file_id = files.iter().position(|file| file.name == entry.file).ok_or(mistake("no such file"))?;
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
        let spell = |index: u32| {
            let fill = |text: String, k: u32| text.replace(&format!("{{{k}}}"), &(index + k).to_string());
            entry
                .spelling
                .clone()
                .filter(|_| is_member(index))
                .map(|template| (0..tuple).fold(template, fill))
        };
        let mut spellings: Vec<Option<String>> = (0..file.count).map(spell).collect();
        for (name, &index) in &entry.names {
            spellings[index as usize] = Some(name.clone());
        }
        let mut by_name: FxHashMap<String, u32> = entry.aliases.clone().into_iter().collect();
        let mut members = 0;
        for (index, name) in (0..).zip(&spellings) {
            if let Some(name) = name {
                by_name.insert(name.clone(), index);
                members |= 1 << index;
            }
        }
        let (name, zero) = (entry.name.clone(), entry.zero.clone());
        Ok(Self { name, file: FileId(file_id), bits, tuple, members, zero, spellings, by_name })
    }
}

#[derive(Clone, Debug)]
pub struct Registers {
    pub files: Vec<RegisterFile>,
    pub classes: Vec<RegisterClass>,
}

impl Registers {
    pub(crate) fn new(file_entries: &[FileEntry], class_entries: &[ClassEntry]) -> Result<Self, String> {
        let mut files = Vec::new();
        let mut first_unit = 0;
        for FileEntry { name, count, bits, dwarf } in file_entries {
            if !(1..=MOST_UNITS).contains(count) || !(1..=MOST_UNIT_BITS).contains(bits) {
                return Err(format!(
                    "register file `{name}` must have 1 to {MOST_UNITS} units of 1 to {MOST_UNIT_BITS} bits"
                ));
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
        let classes =
            class_entries.iter().map(|entry| RegisterClass::new(entry, &files)).collect::<Result<_, _>>()?;
        Ok(Self { files, classes })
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
        let units_of = |(id, file): (usize, &RegisterFile)| {
            (0..file.count).map(move |index| Reg { file: FileId(id), index })
        };
        self.files.iter().enumerate().flat_map(units_of)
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
