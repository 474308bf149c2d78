//! The description file, field for field as it is written.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use fugato_base::DataLayout;
use serde::Deserialize;

use crate::meaning::Condition;

/// A whole description, after `extends` has been merged in.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
    pub name: String,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub limits: Vec<String>,
    pub syntax: SyntaxRules,
    pub memory: MemoryRules,
    #[serde(default)]
    pub issue: IssueRules,
    pub files: Vec<FileEntry>,
    pub classes: Vec<ClassEntry>,
    pub abi: AbiEntry,
    pub resources: BTreeMap<String, u32>,
    pub timings: BTreeMap<String, TimingEntry>,
    #[serde(default)]
    pub immediates: BTreeMap<String, ImmediateType>,
    #[serde(default)]
    pub relocations: BTreeMap<String, String>,
    #[serde(default)]
    pub routines: BTreeMap<String, String>,
    #[serde(default)]
    pub routine_cycles: BTreeMap<String, u32>,
    #[serde(default)]
    pub functions: BTreeMap<String, String>,
    #[serde(default)]
    pub families: BTreeMap<String, Table>,
    pub instructions: Vec<InstructionEntry>,
    #[serde(default)]
    pub recipes: Vec<RecipeEntry>,
    pub layout: Option<DataLayout>,
    #[serde(default)]
    pub rules: Vec<RuleEntry>,
    #[serde(default)]
    pub plain_functions: BTreeMap<String, String>,
    #[serde(default)]
    pub helpers: BTreeMap<String, String>,
}

/// How assembly text is laid out.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SyntaxRules {
    /// Starts a comment that runs to the end of the line.
    pub comment: String,
    /// Other marks that start such a comment in the input.
    #[serde(default)]
    pub other_comments: Vec<String>,
    /// Parts two statements on one line.
    pub separator: char,
    /// The brackets around a bundle, on a core that has bundles.
    pub bundle: Option<(char, char)>,
    /// What ends a bundle, on a core whose bundles have no brackets.
    pub bundle_end: Option<String>,
    /// Whether that counts only on a line of its own.
    #[serde(default)]
    pub bundle_end_stands_alone: bool,
    /// What joins the members of a bundle, on a core where each other line is a bundle of its own.
    pub joiner: Option<String>,
    pub predication: Option<Predication>,
    /// Whether input may have a comma before any operand.
    #[serde(default)]
    pub optional_comma: bool,
    /// A mark before immediates that input may leave out.
    pub optional_mark: Option<char>,
    /// A word before any instruction, such as the name of the only cluster, that means nothing.
    pub optional_word: Option<String>,
    /// Labels that start so are private to the file.
    pub local_prefix: String,
    /// The size of a `.word`.
    pub word_bytes: u32,
    /// Whether `.align` takes a number of bytes, and not a power of two.
    #[serde(default)]
    pub align_counts_bytes: bool,
    /// The macros that the C preprocessor starts with, each `NAME` or `NAME=VALUE`.
    #[serde(default)]
    pub predefined: Vec<String>,
    /// How many bytes every conditional branch reaches, for labels whose type does not say.
    pub branch_reach: Option<u32>,
}

/// How a member is written that makes others of its bundle conditional.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predication {
    /// Followed by a condition, it governs the whole bundle.
    pub whole: String,
    /// Followed by a condition and a mask, each governs the members on those units. The first is printed.
    pub masked: Vec<String>,
    /// The resource that each bit of a mask stands for. A member that holds none of them is always governed.
    pub units: Vec<String>,
}

impl SyntaxRules {
    /// Whether the text says which instructions issue together.
    pub fn has_bundles(&self) -> bool {
        self.bundle.is_some() || self.bundle_end.is_some() || self.joiner.is_some()
    }

    /// Every mark that starts a comment to the end of the line.
    pub fn comment_marks(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.comment).chain(&self.other_comments).map(String::as_str)
    }

    pub fn starts_comment(&self, text: &str) -> bool {
        self.comment_marks().any(|mark| text.starts_with(mark))
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if self.comment_marks().chain(self.bundle_end.as_deref()).any(|mark| mark.trim().is_empty()) {
            Err("`syntax` has an empty comment mark or `bundle_end`".into())
        } else if self.bundle.is_some() && self.bundle_end.is_some() {
            Err("`syntax.bundle` and `syntax.bundle_end` exclude each other".into())
        } else if self.joiner.as_ref().is_some_and(|joiner| joiner.trim().is_empty()) {
            Err("`syntax.joiner` is empty".into())
        } else if self.joiner.is_some() && (self.bundle.is_some() || self.bundle_end.is_some()) {
            Err("`syntax.joiner` is for bundles that have no brackets and no end".into())
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryRules {
    pub address_bits: u32,
    /// Whether an access traps unless its address is a multiple of its size.
    pub aligned: bool,
    /// If one byte of an aligned block of this size can be read, all of them can.
    pub granule: u32,
}

impl MemoryRules {
    pub(crate) fn check(&self) -> Result<(), String> {
        let fits = (8..=64).contains(&self.address_bits);
        if fits { Ok(()) } else { Err("`memory.address_bits` must be from 8 to 64".into()) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IssueRules {
    /// Pipeline stages that pass in one issue cycle.
    pub stages_per_cycle: u32,
    /// No result can be used sooner than this, unless the operand is forwarded.
    pub least_latency: u32,
    /// What an instruction holds in addition when an immediate needs its long encoding.
    pub extension: String,
    /// The cycles in which nothing issues after a branch that is taken. The end of a hardware loop loses none.
    pub taken_branch_cycles: u8,
    pub shadows: Vec<Shadow>,
    /// The resources for which instructions wait in a buffer, while later ones go ahead.
    pub buffered: Vec<String>,
    pub fusions: Vec<Fusion>,
    /// Whether an instruction waits for its operands and its resources.
    pub interlocks: bool,
    /// The cycles after a branch that run whether or not it is taken.
    pub delay_slots: u32,
    /// Whether forms with the same operands and meaning are the same work on different units.
    pub named_units: bool,
}

/// Pairs that run as one, each member by the first word of its syntax.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fusion {
    pub first: Vec<String>,
    pub second: Vec<String>,
}

/// A habit of a reference model that a whole run reproduces: if a form of `first` runs before any of `later`,
/// those of `later` write their register operands at stage 0 from then on. Each line is an example of a form.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shadow {
    pub first: Vec<String>,
    pub later: Vec<String>,
}

impl IssueRules {
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.stages_per_cycle > 0 {
            Ok(())
        } else {
            Err("`issue.stages_per_cycle` must be at least 1".into())
        }
    }
}

impl Default for IssueRules {
    fn default() -> Self {
        Self {
            stages_per_cycle: 1,
            least_latency: 1,
            extension: String::new(),
            taken_branch_cycles: 0,
            shadows: Vec::new(),
            buffered: Vec::new(),
            fusions: Vec::new(),
            interlocks: true,
            delay_slots: 0,
            named_units: false,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileEntry {
    pub name: String,
    pub count: u32,
    pub bits: u32,
    pub dwarf: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClassEntry {
    pub name: String,
    pub file: String,
    pub bits: Option<u32>,
    pub tuple: Option<u32>,
    pub align: Option<u32>,
    #[serde(default)]
    pub wraps: bool,
    pub ranges: Option<Vec<(u32, u32)>>,
    pub spelling: Option<String>,
    #[serde(default)]
    pub other_spellings: Vec<String>,
    #[serde(default)]
    pub names: BTreeMap<String, u32>,
    #[serde(default)]
    pub aliases: BTreeMap<String, u32>,
    #[serde(default)]
    pub parts: Vec<String>,
    pub zero: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AbiEntry {
    pub stack_pointer: String,
    pub stack_alignment: u32,
    #[serde(default)]
    pub stack_arguments_offset: u16,
    pub link: String,
    pub integer_arguments: String,
    #[serde(default)]
    pub float_arguments: String,
    #[serde(default)]
    pub other_arguments: String,
    pub integer_results: String,
    #[serde(default)]
    pub float_results: String,
    pub callee_saved: String,
    #[serde(default)]
    pub reserved: String,
    #[serde(default)]
    pub private_convention: Vec<String>,
    pub frame_pointer: Option<String>,
    pub result_address: Option<String>,
    #[serde(default)]
    pub scalar_floats_as_integers: bool,
    #[serde(default)]
    pub extends_narrow_integers: bool,
    pub aggregate_bytes: Option<u64>,
    #[serde(default)]
    pub aggregates_on_stack: bool,
    #[serde(default)]
    pub arguments_fill_slots: bool,
    #[serde(default)]
    pub homogeneous_members: usize,
}

/// The values that an immediate operand takes, and how they are written.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImmediateType {
    /// The least and greatest value; without it, any.
    pub range: Option<(i64, i64)>,
    /// Values in the range are multiples of this.
    pub step: Option<i64>,
    /// The text gives the value in multiples of this.
    pub scale: Option<NonZeroU16>,
    /// A further test of `value`, or of `unsigned`, which is the same 64 bits without a sign.
    pub when: Option<Condition>,
    /// Values that pass `when`, for tests, which would not find one by chance.
    pub examples: Vec<i64>,
    /// A negative number is read as its two's complement of this many bits.
    pub wrap: Option<u32>,
    pub prefix: String,
    /// With this prefix the operand takes any word or symbol, at the cost of `issue.extension`.
    pub long_prefix: Option<String>,
    /// Whether the operand is always in its long encoding.
    pub always_long: bool,
    /// Whether a bare symbol is accepted.
    pub symbol: bool,
    /// For a label, how many bytes from the start of its bundle it may lie without the long encoding.
    pub reach: Option<u32>,
    /// The relocation operators under which a symbol is accepted.
    pub relocations: Vec<String>,
    /// For a floating-point literal, its width. The operand's value is its bit pattern.
    pub float: Option<u32>,
    pub hex: bool,
}

impl ImmediateType {
    /// Whether the value fits without the long encoding.
    pub fn fits(&self, value: i64) -> bool {
        let variable = |name: &str| match name {
            "value" => Some(value.into()),
            "unsigned" => Some(value.cast_unsigned().into()),
            _ => None,
        };
        self.range.is_none_or(|(least, most)| (least..=most).contains(&value))
            && self.step.is_none_or(|step| value.checked_rem(step) == Some(0))
            && self.when.as_ref().is_none_or(|condition| condition.holds(&variable))
    }

    pub(crate) fn scale(&self) -> i64 {
        self.scale.map_or(1, |scale| scale.get().into())
    }

    pub(crate) fn wrapped(&self, value: i64) -> i64 {
        match self.wrap {
            Some(bits @ 1..63) if value < 0 => value + (1 << bits),
            _ => value,
        }
    }
}

/// Where in its issue cycle an instruction must stand, on a core that forms groups itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    First,
    #[default]
    Any,
    Last,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TimingEntry {
    pub like: Option<String>,
    pub uses: Option<String>,
    pub latency: Option<i32>,
    pub bypass: Option<String>,
    pub writes: BTreeMap<String, WriteEntry>,
    pub reads: BTreeMap<String, ReadEntry>,
    pub in_order: Option<bool>,
    pub position: Option<Position>,
    pub variants: Vec<VariantEntry>,
    pub sequence: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a stage, or a table with `stage` and `bypass`")]
pub(crate) enum WriteEntry {
    Stage(i32),
    Full { stage: i32, bypass: Option<String> },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a stage, or a table with `stage` and `bypass`")]
pub(crate) enum ReadEntry {
    Stage(i32),
    Full {
        #[serde(default)]
        stage: i32,
        #[serde(default)]
        bypass: BTreeMap<String, i32>,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariantEntry {
    pub when: String,
    pub timing: String,
}

/// A family: a header row of variable names, then one row of values for each member.
pub(crate) type Table = Vec<Vec<toml::Value>>;

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "`for` is a list of families: each a name, or a list of rows that are lists")]
pub(crate) enum FamilyRef {
    Named(String),
    Inline(Table),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub(crate) enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::More(all) => all,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InstructionEntry {
    #[serde(default, rename = "for")]
    pub families: Vec<FamilyRef>,
    #[serde(rename = "where")]
    pub member_filter: Option<String>,
    pub syntax: OneOrMore,
    pub when: Option<String>,
    pub meaning: String,
    pub timing: String,
    pub group: Option<String>,
    pub condition: Option<String>,
    #[serde(default)]
    pub forwarded: String,
    #[serde(default)]
    pub forwards: String,
    #[serde(default)]
    pub distinct: String,
    #[serde(default)]
    pub equivalents: Vec<OneOrMore>,
    #[serde(default)]
    pub lasts: String,
    #[serde(default)]
    pub suffix: bool,
    #[serde(default)]
    pub orders_memory: bool,
    #[serde(default)]
    pub names_loop_end: bool,
    #[serde(default)]
    pub twins: TwinsEntry,
}

/// The groups whose forms do the same work in another manner.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TwinsEntry {
    pub speculative: Option<String>,
    pub uncached: Option<String>,
    /// The start of the names of groups. Each goes on with a dot and the name of a condition.
    pub conditional: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecipeEntry {
    #[serde(default, rename = "for")]
    pub families: Vec<FamilyRef>,
    pub name: String,
    pub when: Option<String>,
    pub code: OneOrMore,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleEntry {
    #[serde(default, rename = "for")]
    pub families: Vec<FamilyRef>,
    pub meaning: String,
    pub when: Option<String>,
    pub code: OneOrMore,
}
