//! What ten times the input costs.

use std::fs;

use anyhow::{Result, ensure};

use super::{Bench, Cost, axes::AXES, in_turns, median};

const MOST: f64 = 12.0;

impl Bench {
    pub(super) fn growth(&self) -> Result<()> {
        println!("| Input | Command | Cost | At ten times the size | Times the time | Times the memory |");
        println!("|---|---|---|---|---|---|");
        let mut steep = Vec::new();
        for axis in &AXES {
            let sized = |count: usize| {
                let bench =
                    Bench { cluster: None, folder: self.folder.join(format!("{count} {}", axis.name)), scale: 1 };
                (axis.files)(count).into_iter().try_for_each(|(path, text)| bench.write(&path, text)).map(|()| bench)
            };
            let (small, large) = (sized(axis.count)?, sized(10 * axis.count)?);
            for line in axis.commands {
                let costs = in_turns(5, &[&|_| small.afresh(line), &|_| large.afresh(line)])?;
                let (small, large) = (median(&costs[0]), median(&costs[1]));
                let (time, memory) = (large.seconds / small.seconds, large.kibibytes as f64 / small.kibibytes as f64);
                let (input, command) =
                    (format!("{} {}", axis.count, axis.name), line.split(' ').next().unwrap_or(line));
                println!("| {input} | `{command}` | {small} | {large} | {time:.1} | {memory:.1} |");
                steep.extend((time.max(memory) > MOST).then(|| format!("`{command}` of {input}")));
            }
        }
        ensure!(steep.is_empty(), "ten times the input costs over {MOST} times as much: {}", steep.join(", "));
        Ok(())
    }

    fn afresh(&self, line: &str) -> Result<Cost> {
        let out = self.folder.join("out");
        if out.exists() {
            fs::remove_dir_all(out)?;
        }
        self.measure(&format!("dunnage {line}"), 0)
    }
}
