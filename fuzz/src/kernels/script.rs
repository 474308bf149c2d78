//! Turns a kernel's `// call:` comments into buffers and arguments.
//!
//! The comments are C, so they are interpreted, with a stand-in for the kernel that notes what it is given.
//! That is done twice: once to learn which buffers they ask for, and once with those buffers filled.

use std::cell::RefCell;

use fastrand::Rng;
use fugato::SourceFile;
use fugato_ir::{Datum, Interpreter, Module, Signature, float};
use fugato_machine::Machine;

use super::Kernel;
use super::call::{Argument, Buffer, Call, Element};

const PRELUDE: &str = "
void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);
void *script_buffer(void *blank, int is_float, int bytes, int count, unsigned bound);
#define BUFFER(is_float, bytes, count, bound) script_buffer(calloc(count, bytes), is_float, bytes, count, bound)
#define F32(count) BUFFER(1, 4, count, 0)
#define F64(count) BUFFER(1, 8, count, 0)
#define I8(count) BUFFER(0, 1, count, 0)
#define I16(count) BUFFER(0, 2, count, 0)
#define I32(count) BUFFER(0, 4, count, 0)
#define I16_BELOW(count, bound) BUFFER(0, 2, count, bound)
#define I32_BELOW(count, bound) BUFFER(0, 4, count, bound)
#define RESULT(call) call
";

pub(super) struct Script {
    module: Module,
}

/// A buffer that a comment asks for. Integers are below `bound`, unless that is 0.
struct Request {
    element: Element,
    count: usize,
    bound: u64,
}

#[derive(Default)]
struct Notes {
    requests: Vec<Request>,
    /// None if the comment makes no call at this size.
    arguments: Option<Vec<u64>>,
}

impl Script {
    pub fn new(kernel: &Kernel, machine: &Machine) -> Result<Self, String> {
        let Kernel { name, file, .. } = kernel;
        let case = |(number, call)| format!("if (script_case == {number}) {{ {call}; }}\n");
        let cases: String = kernel.calls.iter().enumerate().map(case).collect();
        let text = format!(
            "{}{PRELUDE}__typeof__({name}) script_callee;\n#define {name} script_callee\n\
             void script(int script_case, int n) {{\n{cases}}}\n",
            file.text
        );
        let translated = fugato::translate(&SourceFile { text, ..file.clone() }, machine, &kernel.options);
        Ok(Self { module: translated.map_err(|error| format!("in a `// call:`: {}", error.diagnostic))? })
    }

    /// The call that the comment of that number makes at this size, if it makes one.
    pub fn call(&self, number: usize, size: u32, signature: &Signature) -> Result<Option<Call>, String> {
        let requests = self.run(number, size, Vec::new())?.0.requests;
        let rng = &mut Rng::with_seed(size.into());
        let (notes, placed) = self.run(number, size, requests.iter().map(|it| it.filled(rng)).collect())?;
        let Some(words) = notes.arguments else { return Ok(None) };
        let argument = |(word, parameter): (u64, &fugato_ir::Parameter)| {
            let within = |(buffer, (start, contents)): (usize, &(u64, Buffer))| {
                let offset =
                    word.checked_sub(*start).filter(|&offset| offset <= contents.bytes.len() as u64)?;
                parameter.ty.is_pointer().then_some(Argument::Pointer { buffer, offset })
            };
            placed.iter().enumerate().find_map(within).unwrap_or(Argument::Number(word))
        };
        let arguments = words.into_iter().zip(&signature.parameters).map(argument).collect();
        Ok(Some(Call { arguments, buffers: placed.into_iter().map(|(_, buffer)| buffer).collect() }))
    }

    /// Also gives each buffer's address, and what the comment has made of its contents.
    fn run(
        &self,
        number: usize,
        size: u32,
        mut buffers: Vec<Buffer>,
    ) -> Result<(Notes, Vec<(u64, Buffer)>), String> {
        let (notes, addresses) = (RefCell::new(Notes::default()), RefCell::new(Vec::<u64>::new()));
        let mut interpreter = Interpreter::new(&self.module);
        addresses.replace(buffers.iter().map(|buffer| interpreter.allocate(&buffer.bytes, 16)).collect());
        interpreter.define("script_buffer", |arguments| {
            let [blank, is_float, bytes, count, bound] =
                std::array::from_fn(|at| arguments[at].bits() as u64);
            let requests = &mut notes.borrow_mut().requests;
            let address = addresses.borrow().get(requests.len()).copied().unwrap_or(blank);
            let element = Element { is_float: is_float != 0, bytes: bytes as usize };
            requests.push(Request { element, count: count as usize, bound });
            vec![Datum::scalar(address.into())]
        });
        interpreter.define("script_callee", |arguments| {
            notes.borrow_mut().arguments = Some(arguments.iter().map(|it| it.bits() as u64).collect());
            let callee = self.module.function_named("script_callee");
            vec![Datum::scalar(0); callee.map_or(0, |id| self.module.functions[id].signature.results.len())]
        });
        let script = self.module.function_named("script").ok_or("the calls were not translated")?;
        let arguments = [number as u128, size.into()].map(Datum::scalar);
        interpreter.call(script, &arguments).map_err(|fault| format!("in a `// call:`: {fault}"))?;
        for (&address, buffer) in addresses.borrow().iter().zip(&mut buffers) {
            buffer.read_back(&interpreter, address)?;
        }
        Ok((notes.take(), addresses.take().into_iter().zip(buffers).collect()))
    }
}

impl Request {
    /// Floats have short mantissas, so that a permitted change of rounding does not flip a comparison.
    fn filled(&self, rng: &mut Rng) -> Buffer {
        let Element { is_float, bytes: width } = self.element;
        let mut value = || match self.bound {
            _ if is_float => float::from_f64(f64::from(rng.i8(..)) / 128.0, 8 * width as u32) as u64,
            0 => rng.u64(..),
            bound => rng.u64(..bound),
        };
        let bytes = (0..self.count).flat_map(|_| value().to_le_bytes().into_iter().take(width)).collect();
        Buffer { element: self.element, bytes }
    }
}
