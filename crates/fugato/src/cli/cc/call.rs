//! Reads the command line of clang or gcc.
//!
//! An unknown option is taken to stand alone. If it has a value after all, that looks like a second input,
//! and the call is passed through.

use std::ffi::OsString;
use std::path::Path;

use super::{Detour, response};

/// Programs that run the compiler named after them.
const LAUNCHERS: &str = "ccache sccache distcc icecc";
/// Options whose value may be the next argument.
const WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ -I -D -U -A -B -F -G -L -T -l -u -z -include -imacros \
    -include-pch -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib \
    -ivfsoverlay --sysroot -target -arch -mllvm -Xclang -Xassembler -Xpreprocessor -Xlinker --param -specs \
    --config -resource-dir -aux-info -dumpbase -dumpdir --serialize-diagnostics";
/// Options with which the compiler makes no object. In these lists, a final `*` stands for any text.
const NO_OBJECT: &str = "-E -S -M -MM -### -fsyntax-only --analyze --version --help* -print-* --print-* \
    -dumpversion -dumpfullversion -dumpmachine -dumpspecs";
const NO_MACHINE_CODE: &str = "-flto -flto=* -emit-llvm -fembed-bitcode*";
/// Options that name further files after the object, or record its name.
const SIDE_FILES: &str = "-gsplit-dwarf* --coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-generate* \
    -fprofile-use -fbranch-probabilities -fstack-usage -fcallgraph-info* -fdump-* -save-temps* --save-temps* \
    -ftime-trace* -fsave-optimization-record* -MJ* --serialize-diagnostics";
/// Options that promise more of the code than its results, which is all that a rewrite preserves.
const BEYOND_RESULTS: &str = "-mspeculative-load-hardening -mtrack-speculation -mharden-sls=* \
    -fzero-call-used-regs=* -mfix-cortex-a53-835769 -fnon-call-exceptions";
const DEPENDENCIES: &str = "-MD -MMD -MP -MG -MV -MF* -MT* -MQ* -Wp,-M*";

/// An option, with its value if that is an argument of its own.
#[derive(Debug)]
pub struct Flag {
    name: String,
    value: Option<String>,
}

/// Any call of the compiler.
#[derive(Default)]
pub struct CommandLine {
    /// The compiler, after its launchers.
    pub program: Vec<String>,
    /// All that follows, with response files read.
    pub arguments: Vec<String>,
    /// All but `-x`.
    pub flags: Vec<Flag>,
    pub names_languages: bool,
    pub inputs: Vec<InputFile>,
}

pub struct InputFile {
    pub path: String,
    pub is_c: bool,
    /// Where it stands among the arguments.
    pub place: usize,
}

/// A call that compiles one C file to an object.
#[derive(Debug)]
pub struct Call {
    /// The compiler, after its launchers.
    pub program: Vec<String>,
    /// All but `-c`, `-o` and `-x`.
    pub flags: Vec<Flag>,
    pub source: String,
    pub object: String,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|entry| entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start)))
}

impl Flag {
    /// Whether it is in a list of names that blanks separate.
    pub fn is(&self, list: &str) -> bool {
        is_listed(list, &self.name)
    }

    pub fn is_about_dependencies(&self) -> bool {
        self.is(DEPENDENCIES)
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.value)
    }

    /// What follows `prefix`, in the same argument or the next.
    pub fn after(&self, prefix: &str) -> Option<&str> {
        let rest = self.name.strip_prefix(prefix)?;
        Some(self.value.as_deref().filter(|_| rest.is_empty()).unwrap_or(rest))
    }
}

impl CommandLine {
    /// Only a call that makes objects, or a program from them, is read.
    pub fn parse(command: &[OsString]) -> Result<Self, Detour> {
        let words: Option<Vec<String>> =
            command.iter().map(|word| word.to_str().map(str::to_owned)).collect();
        let mut program = words.ok_or(Detour::Unsupported("an argument is not UTF-8".to_owned()))?;
        let launchers = program.iter().take_while(|word| is_listed(LAUNCHERS, file_stem(word))).count();
        let arguments = program.split_off(program.len().min(launchers + 1));
        let arguments =
            response::expand(arguments).ok_or(Detour::OtherKind("a response file is not a readable file"))?;
        let mut line = Self { program, arguments, ..Self::default() };
        line.classify_arguments()?;
        match line.flags.iter().any(|flag| flag.is(NO_OBJECT)) {
            true => Err(Detour::OtherKind("the call makes no object")),
            false => Ok(line),
        }
    }

    /// Tells options from inputs, and applies each `-x` to the inputs after it.
    fn classify_arguments(&mut self) -> Result<(), Detour> {
        let is_cxx_driver = self.program.last().is_some_and(|compiler| file_stem(compiler).contains("++"));
        let mut language = None;
        let mut arguments = self.arguments.iter().cloned().enumerate();
        while let Some((place, word)) = arguments.next() {
            if word == "-" || !word.starts_with('-') {
                let is_c = language.as_ref().map_or(word.ends_with(".c"), |language| language == "c");
                self.inputs.push(InputFile { path: word, is_c: is_c && !is_cxx_driver, place });
                continue;
            }
            let value = match is_listed(WITH_VALUE, &word) {
                true => Some(arguments.next().ok_or(Detour::OtherKind("an option lacks its value"))?.1),
                false => None,
            };
            let flag = Flag { name: word, value };
            self.names_languages |= flag.is("-x*");
            match flag.after("-x") {
                Some(name) => language = (name != "none").then(|| name.to_owned()),
                None => self.flags.push(flag),
            }
        }
        Ok(())
    }
}

impl Call {
    pub fn parse(command: &[OsString]) -> Result<Self, Detour> {
        let CommandLine { program, mut flags, mut inputs, .. } = CommandLine::parse(command)?;
        if !inputs.iter().any(|input| input.is_c) {
            return Err(Detour::OtherKind("no input is C"));
        }
        let is_single = inputs.len() == 1 && flags.iter().any(|flag| flag.is("-c"));
        let tangled =
            || Detour::Unsupported("the call cannot be taken apart into single compilations".to_owned());
        let source = inputs.pop().filter(|_| is_single).ok_or_else(tangled)?.path;
        let named = flags.iter().rev().find_map(|flag| flag.after("-o"));
        let object = named.map_or_else(|| format!("{}.o", file_stem(&source)), str::to_owned);
        // The source is read twice, which a pipe does not allow.
        if !Path::new(&source).is_file() || object == "-" {
            return Err(Detour::OtherKind("the input or the output is not a file"));
        }
        flags.retain(|flag| !flag.is("-c -o*"));
        let call = Self { program, flags, source, object };
        call.check_flags()?;
        Ok(call)
    }

    fn check_flags(&self) -> Result<(), Detour> {
        if self.last("-O*").is_none_or(|level| level.is("-O0 -Og")) {
            return Err(Detour::OtherKind("the compiler does not optimize either"));
        }
        let obstacles = [
            (NO_MACHINE_CODE, "-fno-lto", "leaves the machine code to a later step"),
            (SIDE_FILES, "", "names other files after the object"),
            (BEYOND_RESULTS, "", "asks for a property that a rewrite may lose"),
        ];
        for (list, undoing, effect) in obstacles {
            let last = self.flags.iter().rfind(|flag| flag.is(list) || flag.is(undoing));
            if let Some(flag) = last.filter(|flag| flag.is(list)) {
                return Err(Detour::Unsupported(format!("`{}` {effect}", flag.name)));
            }
        }
        Ok(())
    }

    /// The last flag that is in the list, which is the one that counts.
    pub fn last(&self, list: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is(list))
    }

    /// Whether a caller may be told which registers a function of the same file leaves alone.
    pub fn may_allocate_across_functions(&self, is_clang: bool) -> bool {
        match is_clang {
            true => self.flags.iter().flat_map(Flag::words).any(|word| word.contains("enable-ipra")),
            false => self.last("-fipa-ra -fno-ipa-ra").is_none_or(|flag| flag.is("-fipa-ra")),
        }
    }

    /// The names of the registers that the flags take out of the usual convention.
    pub fn reserved_registers(&self) -> impl Iterator<Item = &str> {
        let flags = self.flags.iter().filter(|flag| !flag.is("-ffixed-point"));
        flags.filter_map(|flag| flag.after("-ffixed-").or_else(|| flag.after("-fcall-saved-")))
    }
}

fn file_stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}
