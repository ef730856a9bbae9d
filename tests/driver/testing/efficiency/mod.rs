//! `--efficiency`: counts for a GPU, against those worked out by hand and those measured on a card.

mod by_hand;
mod cases;
mod runs;

use serde_json::Value;

use super::*;
use crate::client::*;

const KERNELS: &str = include_str!("kernels.cl");

/// Launches the kernels of `kernels.cl` that are `wanted`, with the sizes in their comments.
fn launch_listed(context: &Context, program: &Program, wanted: impl Fn(&str) -> bool) {
    let [from, to] = [(); 2].map(|()| context.buffer(&vec![0f32; 1 << 20]));
    for part in KERNELS.split("// launch: ").skip(1) {
        let (global, local) = part.lines().next().unwrap().split_once('/').unwrap();
        let sizes = |text: &str| Vec::from_iter(text.split_whitespace().map(|size| size.parse().unwrap()));
        let names = part.lines().filter_map(|line| line.strip_prefix("kernel void ").or(line.strip_prefix("PATTERN(")));
        for name in names.map(|rest| rest.split(['(', ',']).next().unwrap()).filter(|name| wanted(name)) {
            program.kernel(name).run(Range::new(sizes(global)).local(sizes(local)), [object(&from), object(&to)]);
        }
    }
}

/// The host of those kernels.
fn listed(wanted: impl Fn(&str) -> bool) -> Host {
    host(|| {
        let context = Context::new();
        launch_listed(&context, &context.build(KERNELS, ""), wanted);
    })
}

/// The file that `--efficiency=FILE` writes, for a source whose lines are known by their comments.
struct Table {
    source: &'static str,
    rows: Vec<Value>,
    outcome: Outcome,
}

impl Table {
    fn of(source: &'static str, options: &[&str], run: impl FnOnce(&[&str]) -> Outcome) -> Table {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("counts.json");
        let outcome = run(&[options, &[&format!("--efficiency={}", path.display())]].concat());
        Table { source, rows: serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(), outcome }
    }

    #[track_caller]
    fn new(source: &'static str, host: &Host, options: &[&str]) -> Table {
        let table = Table::of(source, options, |options| host.run(options));
        Table { outcome: table.outcome.passes(), ..table }
    }

    fn sum<const N: usize>(&self, takes: impl Fn(&Value) -> bool, kind: &str, fields: [&str; N]) -> [u64; N] {
        fields
            .map(|field| self.rows.iter().filter(|row| takes(row)).map(|row| row[kind][field].as_u64().unwrap()).sum())
    }

    fn line(&self, comment: &str) -> usize {
        1 + self.source.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap()
    }

    fn at<const N: usize>(&self, comment: &str, kind: &str, fields: [&str; N]) -> [u64; N] {
        let line = self.line(comment);
        self.sum(|row| row["line"] == line, kind, fields)
    }

    /// `kind` is `loads` or `stores`. Gives the requests, the sectors and the bytes that are wanted.
    fn global(&self, comment: &str, kind: &str) -> [u64; 3] {
        self.at(comment, &format!("global_{kind}"), ["requests", "sectors", "bytes_wanted"])
    }

    /// The requests, the passes and the conflicts.
    fn local(&self, comment: &str, kind: &str) -> [u64; 3] {
        self.at(comment, &format!("local_{kind}"), ["requests", "passes", "conflicts"])
    }

    fn lanes(&self, comment: &str) -> [u64; 3] {
        self.at(comment, "lanes", ["runs", "active", "idle"])
    }

    fn atomics(&self, comment: &str) -> [u64; 3] {
        self.at(comment, "atomics", ["requests", "operations", "collisions"])
    }
}
