//! The page of `--html`, as Chromium shows it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::client::*;
use crate::toolchain::tool;

const MARKUP: &str = "</td></table><script>document.title = 'run'</script><img src=x onerror=alert(1)> &amp; \"'";

/// Runs in a page that frames the report, and leaves what it sees as its own text.
const OBSERVER: &str = r#"
const frame = document.querySelector("iframe"), page = frame.contentDocument, all = (css) => [...page.querySelectorAll(css)];
const style = (element) => frame.contentWindow.getComputedStyle(element);
const ground = (element) => style(element).backgroundColor.startsWith("rgba") ? ground(element.parentElement) : style(element).backgroundColor;
const luminance = (colour) => colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
const contrast = (element) => { const ratio = luminance(style(element).color) / luminance(ground(element)); return Math.max(ratio, 1 / ratio); };
const hasText = (element) => [...element.childNodes].some((node) => node.nodeType == Node.TEXT_NODE && node.data.trim());
document.body.textContent = encodeURIComponent(JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    active: all("script, img, link, iframe, object, [src], [onerror]").length,
    broken: all("a").filter((link) => !page.getElementById(link.getAttribute("href").slice(1))).length,
    rows: all("tr[id]").map((row) => [...row.cells].map((cell) => cell.textContent.trimEnd()).join("|")),
    remarks: all("tr.remark").map((row) => row.previousElementSibling.id.split("-")[1] + " " + row.querySelector("b").textContent),
    contrast: Math.min(...all("body *").filter(hasText).map(contrast)),
    isDark: luminance(ground(page.body)) < 0.5,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
}));
"#;

fn observe(folder: &Path, width: u32, is_dark: bool) -> Value {
    let framed = format!("<script>onload = () => {{{OBSERVER}}}</script><iframe src=page.html width={width}></iframe>");
    std::fs::write(folder.join("frame.html"), framed).unwrap();
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=browser --allow-file-access-from-files";
    let scheme = format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark));
    let is_root = folder.metadata().unwrap().uid() == 0;
    let options = quiet.split_whitespace().chain(is_root.then_some("--no-sandbox"));
    let shown = tool(folder, "chromium", &Vec::from_iter(options.chain([&scheme, "--dump-dom", "frame.html"])));
    let shown = String::from_utf8(shown).unwrap();
    let encoded = shown.rsplit_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
    serde_json::from_str(&percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap()).unwrap()
}

fn page_of(host: &Host, options: &[&str]) -> (tempfile::TempDir, Outcome) {
    let folder = tempfile::tempdir().unwrap();
    let outcome = host.run(&[options, &["--html", folder.path().join("page.html").to_str().unwrap()]].concat());
    (folder, outcome)
}

#[test]
fn a_browser_shows_each_line_with_its_counts_and_findings_in_light_and_dark() {
    let source = format!(
        "kernel void spread(global int *out, global const int *in) {{\r
    int i = get_global_id(0); // {MARKUP}\r
    if (i > 99)\r
        return;\r
    out[i] = in[8 * i];\r
}}"
    );
    // It has the same name, and a line of the same number.
    let other = "kernel void clear(global int *out) {\n\n\n\n    out[get_global_id(0)] = 0;\n}";
    let host = host(|| {
        let (context, range) = (Context::new(), || Range::new([32]).local([32]));
        context.build(other, "").kernel("clear").run(range(), [output(&mut [0; 32])]);
        context.build(&source, "").kernel("spread").run(range(), [output(&mut [0; 31]), input(&[0; 256])]);
    });
    let (folder, outcome) = page_of(&host, &["--check"]);
    assert_eq!(outcome.status, 1);
    for (width, is_dark) in [(1280, false), (375, true)] {
        let seen = observe(folder.path(), width, is_dark);
        let rows = Vec::from_iter(seen["rows"].as_array().unwrap().iter().map(|row| row.as_str().unwrap()));
        assert_eq!(rows[1], format!("32||||100%||2|    int i = get_global_id(0); // {MARKUP}"));
        assert_eq!(rows[2..4], ["32|1/2|||100%||3|    if (i > 99)", "0||||||4|        return;"]);
        // 256 bytes are wanted of 32 sectors and 4 more.
        assert_eq!(rows[4], "32||22%||100%||5|    out[i] = in[8 * i];");
        assert_eq!(rows[10], "32||100%||100%||5|    out[get_global_id(0)] = 0;");
        assert_eq!(seen["remarks"][0], "5 error: out-of-bounds");
        assert_eq!(seen["remarks"].as_array().unwrap().len(), 2);
        let text = seen["text"].as_str().unwrap();
        for piece in
            ["Failed with 1 error", "2 launches checked", "\nspread\t1\t", "\nclear\t1\t", "<source> with spread:5"]
        {
            assert!(text.contains(piece), "{piece:?} is not in:\n{text}");
        }
        assert!(seen["title"].as_str().unwrap().ends_with("on CraneCL"));
        assert!(seen["contrast"].as_f64().unwrap() >= 4.5, "{}", seen["contrast"]);
        let facts = ["active", "broken", "isDark", "overflows"].map(|name| &seen[name]);
        assert_eq!(json!(facts), json!([0, 0, is_dark, false]));
    }
}

#[test]
fn the_name_of_a_file_stays_text() {
    let name = MARKUP.replace('"', "\\\"");
    let source = format!("#line 7 \"{name}\"\nkernel void k(global int *p) {{ p[1] = 0; }}");
    let host = host(|| Context::new().build(&source, "").kernel("k").run(1, [output(&mut [0; 1])]));
    let seen = observe(page_of(&host, &["--check"]).0.path(), 1280, false);
    assert!(seen["text"].as_str().unwrap().contains("<img src=x onerror=alert(1)> &amp;"), "{}", seen["text"]);
    assert_eq!(json!([seen["active"], seen["broken"], seen["remarks"][0]]), json!([0, 0, "7 error: out-of-bounds"]));
}

#[test]
fn a_run_without_checks_or_kernels_says_so() {
    let (folder, outcome) = page_of(&host(|| ()), &[]);
    outcome.passes();
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(["Passed", "The run had no checks", "No program"].iter().all(|piece| page.contains(piece)), "{page}");
}
