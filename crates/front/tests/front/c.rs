//! C that needs no preprocessor. Whole programs are tested through the command line.

use fugato_base::DataLayout;
use fugato_front::c::regions::{self, SourceMap};
use fugato_front::c::{Options, translate};

#[test]
fn a_compound_literal_among_parameters_may_have_a_variable_length() {
    let text = "void f(int n, int a[(long)(int (*)[n]){0} + 1]) {}";
    let module = translate(text, &DataLayout::default(), &Options::default()).unwrap();
    assert_eq!(fugato_ir::verify(&module), Ok(()));
}

#[test]
fn a_prototype_in_a_body_makes_no_function_pure() {
    let is_region = |body: &str| {
        let text = format!(
            "static int g(int x) {{ {body} }}
             void f(int n, int *a) {{ for (int i = 0; i < n; i++) a[i] = g(a[i]); }}"
        );
        let map = SourceMap::new(&text);
        regions::find(&map, &map.marked()).unwrap()[0].readings.is_ok()
    };
    assert!(is_region("int y = x - 1; return x ? g(y) : 1;"));
    assert!(!is_region("int rand(void); return x + rand();"));
}
