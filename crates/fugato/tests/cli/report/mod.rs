//! `--report`, as headless Chromium shows it.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::{fugato, output_of};

const HOSTILE: &str = "/* </div></script><img src=x><b id=injected> &amp; */";

/// The page that the command writes, and what `probe.js` sees of it.
fn shown(arguments: &[&str], source: &str, is_dark: bool) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    let (input, path) = (folder.path().join("<img src=y>.c"), folder.path().join("report.html"));
    fs::write(&input, source).unwrap();
    let outcome =
        fugato(&[arguments, &[input.to_str().unwrap(), "--report", path.to_str().unwrap()]].concat(), "");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let page = fs::read_to_string(&path).unwrap();
    fs::write(
        &path,
        page.replace("</body>", &format!("<script>{}</script></body>", include_str!("probe.js"))),
    )
    .unwrap();
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1280,900"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-quic"]);
    browser.arg("--disable-sync");
    // Chromium's sandbox does not start for root.
    let is_root = output_of(Command::new("id").arg("-u")).trim() == "0";
    browser.args(is_root.then_some("--no-sandbox"));
    browser.arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark)));
    let document = output_of(
        browser.arg(format!("--user-data-dir={}", folder.path().display())).arg("--dump-dom").arg(&path),
    );
    let seen = document.rsplit_once("<pre id=\"seen\">").unwrap().1.split_once("</pre>").unwrap().0;
    let seen: Value = serde_json::from_str(seen).unwrap();
    assert_eq!(
        (&seen["overflows"], &seen["fetched"], &seen["injected"]),
        (&false.into(), &0.into(), &0.into()),
        "{seen}"
    );
    assert_eq!(seen["background"] == "rgb(255, 255, 255)", !is_dark, "{seen}");
    (page, seen)
}

#[test]
fn a_small_loop_links_its_views_and_loops_are_sorted_by_gain() {
    let source = format!(
        "double slow(int n, double x, double y) {{ for (int i = 0; i < n; i++) x = y / x; return x; }}
        float dot(int n, const float *a, const float *b) {{
            float sum = 0;
            for (int i = 0; i < n; i++) sum += a[i] * b[i]; {HOSTILE}
            return sum;
        }}"
    );
    let (page, seen) = shown(&["compile", "--target", "cortex-a55"], &source, false);
    assert!(page.find("<td>dot</td>").unwrap() < page.find("<td>slow</td>").unwrap());
    assert!(page.contains("&lt;b id=injected&gt; &amp;amp;") && page.contains("with -ffast-math"));
    assert_eq!(
        [&seen["nodes"], &seen["critical"], &seen["lit_panes"], &seen["lit_charts"]],
        [4, 2, 3, 3],
        "{seen}"
    );
}

#[test]
fn a_loop_of_two_hundred_instructions_fits_the_page() {
    let step = |at: usize| format!("a = (a + x) * x - in[i + {}] * x;\n", 7 * at);
    let source = format!(
        "void big(int n, float *restrict out, const float *restrict in) {{
            for (int i = 0; i < n; i++) {{ float x = in[i], a = x;\n{} out[i] = a; }}
        }}",
        String::from_iter((1..=40).map(step))
    );
    let (_, seen) = shown(
        &["compile", "--target", "hexagon-v67", "--advice", "none", "--effort", "quick"],
        &source,
        true,
    );
    assert!(seen["nodes"].as_u64().unwrap() >= 200 && seen["lit_panes"] == 3, "{seen}");
}

#[test]
fn superloop_shows_each_instance_before_and_after() {
    let source = format!(
        "void sums(int n, float a[restrict n][n], float *restrict sum) {{
            for (int j = 0; j < n; j++) {HOSTILE}
                for (int i = 0; i < n; i++) sum[j] += a[i][j];
        }}"
    );
    let (page, seen) = shown(&["superloop"], &source, false);
    let (before, after) = page.split_once("Instances after").unwrap();
    let precedes = |text: &str| text.find("S0(0,1)").unwrap() < text.find("S0(1,0)").unwrap();
    assert!(precedes(before) && !precedes(after) && seen["lit_charts"] == 2, "{seen}");
}
