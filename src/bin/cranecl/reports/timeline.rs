//! What ran when: as Chrome's trace events, which Perfetto opens, and as a table.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cranecl::diagnostic::printable;
use cranecl::runtime::observe::{Activity, Topic};
use serde_json::json;

/// The tracks of one topic have consecutive numbers, from a multiple of this.
const TRACKS: usize = 1000;

fn title(topic: Topic) -> &'static str {
    ["builds", "transfers", "launches"][topic as usize]
}

fn nanoseconds(activity: &Activity) -> u64 {
    activity.nanoseconds.end.saturating_sub(activity.nanoseconds.start)
}

/// The activities are in the order of their starts. Those that overlap go on different tracks.
pub fn write(file: &mut dyn Write, activities: &[Activity]) -> io::Result<()> {
    let origin = activities.first().map_or(0, |first| first.nanoseconds.start);
    let (mut busy_until, mut separator) = (BTreeMap::<_, Vec<u64>>::new(), "");
    writeln!(file, "{{\"traceEvents\":[")?;
    for activity @ Activity { topic, name, details, shape, process, nanoseconds: span } in activities {
        let tracks = busy_until.entry((process, topic)).or_default();
        let track = tracks.iter().position(|&end| end <= span.start).unwrap_or(tracks.len());
        let thread = TRACKS * (1 + *topic as usize) + track;
        if track == tracks.len() {
            tracks.push(0);
            let label = json!({
                "ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": { "name": title(*topic) },
            });
            write!(file, "{}{label}", std::mem::replace(&mut separator, ",\n"))?;
        }
        tracks[track] = span.end;
        let [start, length] = [span.start - origin, nanoseconds(activity)].map(|time| time as f64 / 1e3);
        let mut event = json!({
            "ph": "X", "name": name, "cat": title(*topic), "pid": process, "tid": thread, "ts": start, "dur": length,
            "args": { "details": details },
        });
        if let Some(shape) = shape {
            event["args"]["shape"] = json!(shape);
        }
        write!(file, ",\n{event}")?;
    }
    writeln!(file, "\n]}}")
}

#[derive(Default)]
pub struct Row<'a> {
    pub count: u64,
    pub total: u64,
    pub longest: u64,
    /// How many launches ran in each.
    shapes: BTreeMap<&'a str, u64>,
}

/// The kernels from the slowest down, and then all transfers and all builds.
pub fn rows(activities: &[Activity]) -> Vec<((Topic, String), Row<'_>)> {
    let mut rows = BTreeMap::<_, Row>::new();
    for activity in activities {
        let name = if activity.topic == Topic::Launch {
            activity.name.clone()
        } else {
            format!("({})", title(activity.topic))
        };
        let (row, time) = (rows.entry((activity.topic, name)).or_default(), nanoseconds(activity));
        (row.count, row.total, row.longest) = (row.count + 1, row.total + time, row.longest.max(time));
        activity.shape.iter().for_each(|shape| *row.shapes.entry(shape).or_default() += 1);
    }
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|((topic, _), row)| std::cmp::Reverse((*topic, row.total)));
    rows
}

/// Each kernel stands above its shapes.
pub fn summary(activities: &[Activity]) -> String {
    let mut text = format!("{:>12} {:>9} {:>12} {:>12}  kernel\n", "total ms", "count", "mean ms", "longest ms");
    for ((_, name), Row { count, total, longest, shapes }) in rows(activities) {
        let [total, mean, longest] = [total, total / count, longest].map(|time| time as f64 / 1e6);
        text += &format!("{total:12.3} {count:9} {mean:12.3} {longest:12.3}  {}\n", printable(&name));
        text.extend(shapes.iter().map(|(shape, count)| format!("{count:22}{:30}{}\n", "", printable(shape))));
    }
    text
}
